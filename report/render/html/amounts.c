// The sums that the page filters and adds up. Each row belongs to a part.
#include "report/analyse/epoch_filter.h"
#include "report/analyse/histograms.h"
#include "report/render/html/data.h"
#include "report/render/stats.h"
#include "sampler/format/tally.h"

#include <stdlib.h>

enum { TIME_SLICES = 4096 }; // of a process's run: finer than the timeline's pixels

// The live blocks of one part that were born in one slice of time and one epoch.
struct cohort {
    uint32_t part;
    size_t epoch;
    uint64_t born_ns;
    struct hs_tally tally;
};

static void put_parts(struct json *json, const struct model *model) {
    const struct site_part *parts = model->parts.items;
    size_t count = model->parts.count;
    struct string_pool threads = {0};
    open_table(json, "parts", count);
    PUT_COLUMN(json, "site", count, parts[i].site);
    PUT_COLUMN(json, "process", count, parts[i].process);
    PUT_COLUMN(json, "thread", count,
               string_number(&threads, parts[i].thread ? parts[i].thread : ""));
    PUT_COLUMN(json, "interval", count, parts[i].sums.max_interval_bytes);
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        open_table(json, view_names[view], count);
        PUT_TALLIES(json, count, parts[i].sums.views[view]);
        if (view == VIEW_PEAK) PUT_MARGINS(json, count, true, parts[i].sums);
        json_end_object(json);
    }
    json_end_object(json);
    PUT_LIST(json, "threads", threads.strings.count,
             put_page_string(json, NULL, threads.strings.items[i]));
    string_pool_free(&threads);
}

static void put_cohorts(struct json *json, const struct model *model) {
    VECTOR(struct cohort) cohorts = {0};
    struct index index = {0};
    for (size_t i = 0; i < model->live_samples.count; i++) {
        const struct sample *sample = &model->live_samples.items[i];
        const struct process *process =
            &model->processes.items[model->parts.items[sample->part].process];
        size_t epoch = epoch_of(process, sample);
        uint32_t number;
        INDEX_ADD(&index, &number, sample->part, epoch,
                  sample->born_ns / (process->seen_ns / TIME_SLICES + 1));
        if (number >= cohorts.count)
            PUSH(cohorts,
                 (struct cohort){.part = sample->part, .epoch = epoch, .born_ns = sample->born_ns});
        hs_tally_add(&cohorts.items[number].tally, hs_tally_of(sample->size_bytes, sample->count));
    }
    open_table(json, "cohorts", cohorts.count);
    PUT_COLUMN(json, "part", cohorts.count, cohorts.items[i].part);
    PUT_COLUMN(json, "epoch", cohorts.count, cohorts.items[i].epoch);
    PUT_COLUMN(json, "bornNs", cohorts.count, cohorts.items[i].born_ns);
    PUT_TALLIES(json, cohorts.count, cohorts.items[i].tally);
    json_end_object(json);
    index_free(&index);
    free(cohorts.items);
}

// Pairs of a lifetime class and its bytes, for those that have any.
static void put_freed(struct json *json, const struct size_class *blocks) {
    json_begin_array(json, NULL);
    for (size_t i = 0; i < HS_LIFETIME_CLASSES; i++) {
        if (blocks->freed_bytes[i] <= 0) continue;
        json_put_uint(json, NULL, i);
        json_put_number(json, NULL, blocks->freed_bytes[i]);
    }
    json_end_array(json);
}

static void put_size_classes(struct json *json, const struct model *model) {
    const struct size_class *classes = model->size_classes.items;
    size_t count = model->size_classes.count;
    open_table(json, "classes", count);
    PUT_COLUMN(json, "part", count, page_index(classes[i].part));
    PUT_COLUMN(json, "process", count, classes[i].process);
    PUT_COLUMN(json, "size", count, classes[i].size_class);
    PUT_TALLIES(json, count, classes[i].total);
    PUT_LIST(json, "freed", count, put_freed(json, &classes[i]));
    json_end_object(json);
    PUT_LIST(json, "sizeNames", HS_SIZE_CLASSES, put_page_string(json, NULL, say_sizes(i, i).text));
    PUT_LIST(json, "lifetimeNames", HS_LIFETIME_CLASSES,
             put_page_string(json, NULL, say_lifetime(i)));
}

void put_page_amounts(struct json *json, const struct model *model) {
    put_parts(json, model);
    put_cohorts(json, model);
    put_size_classes(json, model);
}
