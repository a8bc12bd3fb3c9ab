#include "report/leaks/leaks.h"

#include "report/analyse/blind_spot.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/leaks/heap.h"
#include "report/leaks/outside.h"
#include "report/leaks/overlap.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define TURNOVER_MARGIN 1.25 // for the error of the suspects' estimate

enum { AMPLE_SAMPLES = 20 }; // a steady leak that is due so many is all but sure to be named

double sample_age_seconds(const struct model *model, const struct sample *sample) {
    const struct process *process =
        &model->processes.items[model->parts.items[sample->part].process];
    return (double)(process->seen_ns - sample->born_ns) / 1e9;
}

double growing_bytes_per_second(const struct leaks *leaks) {
    double *rates = zeroed(leaks->model->processes.count, sizeof *rates);
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct suspect *suspect = &leaks->suspects.items[i];
        if (suspect->growth.verdict == VERDICT_GROWING)
            rates[suspect->process] += suspect->growth.bytes_per_second;
    }
    double rate = highest_joint_rate(leaks->model, rates);
    free(rates);
    return rate;
}

// Takes the text. Of the notices of one topic, the heaviest stands for all.
static void add_own_notice(struct leaks *leaks, enum topic topic, double weight, char *text) {
    PUSH(leaks->own_notices, text);
    PUSH(leaks->topics, (struct notice_topic){topic, weight});
}

static void add_notices_of(struct leaks *leaks, const struct run *run, bool has_suspects) {
    const struct hs_header *header = &run->process->header;
    uint32_t pid = process_pid(run->process);
    struct phrase idle = say_duration((uint64_t)fmin(run->idle_seconds * 1e9, 0x1p63));
    if (run->idle_seconds > 0 && !run->has_exited &&
        (has_suspects || leaks->model->processes.count == 1))
        add_own_notice(
            leaks, TOPIC_IDLE, run->idle_seconds,
            text_format("Pid %" PRIu32 " has had little or no work for %s. %s", pid, idle.text,
                        has_suspects ? "Data that it loaded before that may look like a leak."
                                     : "A leak shows only under load."));
    if (header->notices & HS_NOTICE_STOPPED)
        add_own_notice(leaks, TOPIC_STOPPED, 0,
                       text_format("Pid %" PRIu32
                                   " was not sampled all the time, so a leak may be missed or "
                                   "its rate low. Let it run on with sampling started.",
                                   pid));
    if (header->notices & (HS_NOTICE_NO_DETAILS | HS_NOTICE_CANNOT_GROW))
        add_own_notice(leaks, TOPIC_NO_ROOM, 0,
                       text_format("The profile of pid %" PRIu32
                                   " had no room for some histories or blocks, "
                                   "so a leak may be missed. Raise HEAPSIEVE_MAX_SIZE.",
                                   pid));
}

static void add_topic(struct leaks *leaks, enum topic topic) {
    const struct notice_topic *topics = leaks->topics.items;
    size_t heaviest = 0, count = 0;
    for (size_t i = 0; i < leaks->topics.count; i++)
        if (topics[i].topic == topic && (!count++ || topics[i].weight > topics[heaviest].weight))
            heaviest = i;
    if (!count) return;
    char *text = text_copy(leaks->own_notices.items[heaviest]);
    if (count > 1)
        text_append(&text, " The like holds for %zu more process%s.", count - 1,
                    count > 2 ? "es" : "");
    PUSH(leaks->notices, text);
}

static void list_old_samples(struct leaks *leaks, const bool *is_left_out, size_t most) {
    const struct model *model = leaks->model;
    const struct sample *samples = model->live_samples.items;
    old_sample_list list = {0};
    for (size_t process = 0, i = 0; process < model->processes.count; process++) {
        list.count = 0;
        for (; i < model->live_samples.count &&
               model->parts.items[samples[i].part].process == process;
             i++)
            if (!is_left_out[model->parts.items[samples[i].part].site])
                PUSH(list, (struct old_sample){&samples[i], 0});
        keep_old_samples(&list, most, model->processes.items[process].header.allocated_bytes);
        for (size_t j = 0; j < list.count; j++) PUSH(leaks->samples, list.items[j]);
    }
    free(list.items);
}

// Returns whether each site is left out.
static bool *leave_out(struct leaks *leaks, const struct leak_options *options,
                       const bool *is_undecided) {
    const struct model *model = leaks->model;
    bool *is_left_out = site_filter_drops(&options->filter, model);
    bool *is_suppressed = suppressed_sites(&options->suppressions, model);
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        is_left_out[i] &= !is_undecided[i];
        if (is_suppressed[i])
            leaks->suppressed_bytes += site->sums.views[VIEW_LIVE].bytes;
        else if (is_left_out[i])
            leaks->filtered_bytes += site->sums.views[VIEW_LIVE].bytes;
        is_left_out[i] |= is_suppressed[i];
    }
    free(is_suppressed);
    return is_left_out;
}

// Memory with no stack matches no pattern.
static bool has_focus(const site_filter *filter) {
    for (size_t i = 0; i < filter->count; i++)
        if (!filter->items[i].ignores) return true;
    return false;
}

// Such stacks may or may not be of the code that --focus asks about.
static void doubt_undecided(suspect_list *suspects, const bool *is_undecided) {
    for (size_t i = 0; i < suspects->count; i++) {
        struct suspect *suspect = &suspects->items[i];
        if (suspect->growth.verdict == VERDICT_GROWING && suspect->stacks.count &&
            is_undecided[suspect->stacks.items[0].site])
            suspect->growth.verdict = VERDICT_UNSURE;
    }
}

// Blocks that take the place of others from before an attach, as in a cache, look like growth. So
// do blocks whose frees pass us by. But then the process does not grow with them.
static void doubt_turnover(struct leaks *leaks, size_t first, const struct process *process,
                           const struct resident *resident) {
    if (!is_attached(process)) return;
    double held_bytes = 0, older_bytes = process->footprint.older_bytes;
    for (size_t i = first; i < leaks->suspects.count; i++)
        if (leaks->suspects.items[i].growth.verdict == VERDICT_GROWING)
            held_bytes += leaks->suspects.items[i].most_bytes;
    double now_bytes = has_exited(process) ? process->footprint.bytes
                                           : resident->bytes - resident->parts[PART_FILES] -
                                                 fmax(resident->parts[PART_PROFILER], 0);
    double gain = fmax(now_bytes - older_bytes, 0);
    bool misses_frees = process->header.missed_frees;
    if (gain >= held_bytes / 2 ||
        (!misses_frees && held_bytes - gain > TURNOVER_MARGIN * older_bytes))
        return;
    for (size_t i = first; i < leaks->suspects.count; i++)
        if (leaks->suspects.items[i].growth.verdict == VERDICT_GROWING)
            leaks->suspects.items[i].growth.verdict = VERDICT_UNSURE;
    add_own_notice(
        leaks, misses_frees ? TOPIC_MISSED_FREES : TOPIC_TURNOVER, held_bytes,
        text_format("Pid %" PRIu32 " has grown by %s since the attach, though its suspects hold "
                    "%s. %s",
                    process_pid(process), say_bytes(gain).text, say_bytes(held_bytes).text,
                    misses_frees
                        ? "Their frees were probably missed."
                        : "They may only be replacing older blocks, as a cache does. Ask again "
                          "later, or add --scan."));
}

static void examine(struct leaks *leaks, struct leak_search *search) {
    const struct run *run = &search->run;
    struct resident resident = resident_of(leaks->model, run->process);
    size_t earlier = leaks->suspects.count;
    struct examination own = {.first_notice = leaks->own_notices.count};
    find_outside_growth(search, &resident);
    if (!run->is_too_short) {
        size_t first_in_heap = leaks->suspects.count;
        find_growing_stacks(search);
        struct steps steps = find_late_steps(search);
        doubt_turnover(leaks, first_in_heap, run->process, &resident);
        struct account account = account_of(search, &resident);
        account.steps = steps;
        PUSH(leaks->accounts, account);
        if (steps.bytes > 0)
            add_own_notice(leaks, TOPIC_STEPS, steps.bytes,
                           text_format("Pid %" PRIu32
                                       " gained %s lately, in too few steps to tell a leak "
                                       "from data that was loaded. A longer run must tell.",
                                       process_pid(run->process), say_bytes(steps.bytes).text));
        double bytes = AMPLE_SAMPLES * run->process->sums.max_interval_bytes;
        double seconds = run->clocks[run->clock_count - 1].readings[CLOCK_STEPS];
        double outside = least_outside_bytes(run, &resident);
        if (!(outside <= leaks->least_outside_bytes) && !isnan(leaks->least_outside_bytes))
            leaks->least_outside_bytes = outside;
        own.least_bytes = bytes;
        own.least_bytes_per_second = bytes / seconds;
        own.least_outside_bytes = outside;
        leaks->least_bytes = fmax(leaks->least_bytes, bytes);
        leaks->least_bytes_per_second = fmax(leaks->least_bytes_per_second, bytes / seconds);
    }
    // Memory that malloc did not give is watched only through the resident size.
    bool is_watched =
        !run->is_too_short && !search->needs_stacks && !isnan(least_outside_bytes(run, &resident));
    if (run->process->footprint.unseen_bytes > 0 && !is_watched)
        leaks->blind_spot = own.blind_spot = blind_spot(leaks->model, VIEW_LIVE);
    add_notices_of(leaks, run, leaks->suspects.count > earlier);
    if (run->has_exited) find_unfreed_stacks(search);
    own.end_notice = leaks->own_notices.count;
    PUSH(leaks->examinations, own);
    resident_free(&resident);
}

struct leaks leaks_find(const struct model *model, const struct leak_options *options) {
    struct leaks leaks = {.model = model,
                          .blind_spot = missed_allocations(model, VIEW_LIVE),
                          .lists_samples = options->samples > 0,
                          .wrappers = wrappers_new(model, &options->alloc_fns)};
    for (size_t i = 0; i < model->notices.count; i++)
        PUSH(leaks.notices, text_copy(model->notices.items[i]));
    bool *is_undecided = site_filter_undecided(&options->filter, model);
    bool *is_left_out = leave_out(&leaks, options, is_undecided);
    if (options->samples) list_old_samples(&leaks, is_left_out, options->samples);
    struct details_index details = details_index_new(model);
    struct leak_search search = {.model = model,
                                 .wrappers = &leaks.wrappers,
                                 .details = &details,
                                 .is_left_out = is_left_out,
                                 .is_reported = zeroed(model->parts.count, sizeof(bool)),
                                 .weights = zeroed(model->parts.count, sizeof(double)),
                                 .needs_stacks = has_focus(&options->filter),
                                 .suspects = &leaks.suspects};
    for (; search.process < model->processes.count; search.process++) {
        search.run = run_of(&model->processes.items[search.process]);
        search.first_part = search.end_part;
        while (search.end_part < model->parts.count &&
               model->parts.items[search.end_part].process == search.process)
            search.end_part++;
        examine(&leaks, &search);
    }
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) add_topic(&leaks, topic);
    doubt_undecided(&leaks.suspects, is_undecided);
    free(is_undecided);
    SORT(leaks.suspects, compare_suspects);
    details_index_free(&details);
    free(search.is_reported);
    free(search.weights);
    free(is_left_out);
    return leaks;
}

struct leaks leaks_of_process(const struct leaks *leaks, uint32_t process) {
    const struct examination *own = &leaks->examinations.items[process];
    struct leaks part = {.model = leaks->model,
                         .wrappers = leaks->wrappers,
                         .least_bytes = own->least_bytes,
                         .least_bytes_per_second = own->least_bytes_per_second,
                         .least_outside_bytes = own->least_outside_bytes,
                         .blind_spot = own->blind_spot};
    if (leaks->blind_spot && !own->blind_spot)
        part.blind_spot = missed_allocations(leaks->model, VIEW_LIVE);
    if (own->end_notice > own->first_notice) {
        part.notices.items = leaks->own_notices.items + own->first_notice;
        part.notices.count = own->end_notice - own->first_notice;
    }
    for (size_t i = 0; i < leaks->suspects.count; i++)
        if (leaks->suspects.items[i].process == process)
            PUSH(part.suspects, leaks->suspects.items[i]);
    for (size_t i = 0; i < leaks->accounts.count; i++) {
        if (leaks->accounts.items[i].process != process) continue;
        part.accounts.items = &leaks->accounts.items[i];
        part.accounts.count = 1;
    }
    return part;
}

void leaks_free(struct leaks *leaks) {
    for (size_t i = 0; i < leaks->own_notices.count; i++) free(leaks->own_notices.items[i]);
    free((void *)leaks->own_notices.items);
    free(leaks->topics.items);
    for (size_t i = 0; i < leaks->notices.count; i++) free(leaks->notices.items[i]);
    for (size_t i = 0; i < leaks->suspects.count; i++) free(leaks->suspects.items[i].stacks.items);
    free((void *)leaks->notices.items);
    free(leaks->suspects.items);
    free(leaks->accounts.items);
    free(leaks->examinations.items);
    free(leaks->samples.items);
    wrappers_free(&leaks->wrappers);
}
