#include "report/leaks/evidence.h"

#include "report/model/details.h"

#include <math.h>
#include <stdlib.h>

// A busy writer moves on while its profile is read, so details may differ a little from the sums.
#define NEARLY_ALL 0.9
#define LARGE_BYTES 65536.0 // a block that is sure to be sampled counts once for each of these

struct details_index details_index_new(const struct model *model) {
    struct details_index index = {model, zeroed(model->parts.count, sizeof *index.parts),
                                  zeroed(model->live_samples.count, sizeof(uint32_t)),
                                  zeroed(model->size_classes.count, sizeof(uint32_t))};
    for (size_t i = 0; i < model->parts.count; i++)
        index.parts[i] = (struct part_details){NONE, NONE, NONE, 0};
    for (uint32_t i = 0; i < model->live_samples.count; i++) {
        struct part_details *part = &index.parts[model->live_samples.items[i].part];
        index.next_sample[i] = part->first_sample;
        part->first_sample = i;
        part->newest_seconds =
            fmax(part->newest_seconds, born_seconds(&model->live_samples.items[i]));
    }
    double *most_bytes = zeroed(model->parts.count, sizeof *most_bytes);
    for (uint32_t i = 0; i < model->size_classes.count; i++) {
        const struct size_class *sizes = &model->size_classes.items[i];
        if (sizes->part == NONE) continue;
        struct part_details *part = &index.parts[sizes->part];
        index.next_class[i] = part->first_class;
        part->first_class = i;
        if (sizes->total.bytes <= most_bytes[sizes->part]) continue;
        most_bytes[sizes->part] = sizes->total.bytes;
        part->main_class = sizes->size_class;
    }
    free(most_bytes);
    return index;
}

void details_index_free(struct details_index *index) {
    free(index->parts);
    free(index->next_sample);
    free(index->next_class);
}

double part_live_bytes(const struct model *model, const struct run *run, uint32_t part,
                       double seconds) {
    double checkpoint_ns = (double)run->checkpoint_ns;
    double ns = round(seconds * 1e9 / checkpoint_ns) * checkpoint_ns;
    return fmax(seconds, ns / 1e9) < run->end_seconds && ns < 0x1p64
               ? live_at(model, &model->parts.items[part], (uint64_t)ns)
               : model->parts.items[part].sums.views[VIEW_LIVE].bytes;
}

double part_kept_bytes(const struct details_index *index, uint32_t part, double from, double to) {
    double bytes = 0;
    for (uint32_t i = index->parts[part].first_sample; i != NONE; i = index->next_sample[i]) {
        const struct sample *sample = &index->model->live_samples.items[i];
        if (born_seconds(sample) >= from && born_seconds(sample) < to)
            bytes += sample_weight_bytes(sample);
    }
    return bytes;
}

// Returns the bytes that its size classes allocated.
static double add_lifetimes(struct evidence *evidence, const struct details_index *index,
                            uint32_t part) {
    double bytes = 0;
    for (uint32_t i = index->parts[part].first_class; i != NONE; i = index->next_class[i]) {
        const struct size_class *sizes = &index->model->size_classes.items[i];
        double longest_seconds = (double)sizes->longest_life_ns / 1e9;
        bytes += sizes->total.bytes;
        for (size_t j = 0; j < HS_LIFETIME_CLASSES; j++) {
            evidence->freed_bytes[j] += sizes->freed_bytes[j];
            evidence->freed_classes[j] += sizes->freed_bytes[j] * sizes->size_class;
            if (j && sizes->freed_bytes[j] > 0 && !sizes->longest_life_ns)
                longest_seconds = INFINITY;
        }
        evidence->longest_life_seconds = fmax(evidence->longest_life_seconds, longest_seconds);
    }
    return bytes;
}

static void add_part(struct evidence *evidence, const struct details_index *index,
                     uint32_t number) {
    const struct model *model = index->model;
    const struct site_part *part = &model->parts.items[number];
    const struct hs_tally *views = part->sums.views;
    struct series *history = &evidence->history;
    sums_add(&evidence->sums, &part->sums);
    for (size_t i = 0; i < history->last; i++)
        history->bytes[i] += live_at(model, part, i * evidence->run->checkpoint_ns);
    history->bytes[history->last] += views[VIEW_LIVE].bytes;
    evidence->has_history &= !part->lacks_history;

    double samples = 0, classed_bytes = add_lifetimes(evidence, index, number);
    for (uint32_t i = index->parts[number].first_sample; i != NONE; i = index->next_sample[i]) {
        PUSH(evidence->samples, &model->live_samples.items[i]);
        samples++;
    }
    // Without room, it is the latest blocks that go unrecorded, so a few are too many.
    bool ran_out =
        evidence->run->process->header.notices & (HS_NOTICE_NO_DETAILS | HS_NOTICE_CANNOT_GROW);
    evidence->has_samples &= ran_out ? samples >= views[VIEW_LIVE].samples
                                     : samples + 2 >= NEARLY_ALL * views[VIEW_LIVE].samples;
    evidence->has_lifetimes &= !ran_out || classed_bytes >= views[VIEW_TOTAL].bytes;
}

struct evidence evidence_of(const struct details_index *index, const struct run *run,
                            part_list parts) {
    struct evidence evidence = {
        .run = run, .has_history = true, .has_lifetimes = true, .has_samples = true};
    double step_seconds = (double)run->checkpoint_ns / 1e9;
    for (int i = 1; i < HS_HISTORY_POINTS && i * step_seconds < run->end_seconds; i++)
        series_add(&evidence.history, i * step_seconds, 0);
    series_add(&evidence.history, run->end_seconds, 0);
    for (size_t i = 0; i < parts.count; i++) add_part(&evidence, index, parts.items[i]);
    return evidence;
}

void evidence_free(struct evidence *evidence) {
    free((void *)evidence->samples.items);
}

struct hs_tally kept_between(const struct evidence *evidence, double from, double to,
                             double *squares) {
    struct hs_tally tally = {0};
    for (size_t i = 0; i < evidence->samples.count; i++) {
        const struct sample *sample = evidence->samples.items[i];
        if (born_seconds(sample) < from || born_seconds(sample) >= to) continue;
        double bytes = sample_weight_bytes(sample);
        tally.bytes += bytes;
        tally.variance += bytes * bytes * (1 - 1 / sample->count);
        tally.samples++;
        if (squares) *squares += bytes * bytes;
    }
    return tally;
}

double kept_before(const struct evidence *evidence, double seconds) {
    return kept_between(evidence, 0, seconds, NULL).bytes;
}

struct noise noise_of(struct hs_tally tally, double squares) {
    double bytes = fmax(tally.bytes, 1), mean_bytes = bytes / fmax(tally.samples, 1);
    double error_bytes = tally.variance / bytes;
    return (struct noise){.sample_bytes = fmax(squares / bytes, fmax(mean_bytes, error_bytes)),
                          .error_bytes = error_bytes,
                          .least_bytes =
                              (SURE_SAMPLES - 0.5) * fmin(fmax(mean_bytes, error_bytes),
                                                          fmax(2 * error_bytes, LARGE_BYTES))};
}

unsigned lifetime_class(double seconds) {
    return hs_lifetime_class_of((uint64_t)fmin(seconds * 1e9 + 1, 0x1p63));
}

double freed_late_bytes(const struct evidence *evidence, double age) {
    double bytes = 0;
    for (unsigned i = lifetime_class(age); i < HS_LIFETIME_CLASSES; i++)
        bytes += evidence->freed_bytes[i];
    return age > evidence->longest_life_seconds ? 0 : bytes;
}
