// The sums that the page filters and adds up. Each row belongs to a part.
#include "report/analyse/epoch_filter.h"
#include "report/analyse/spread.h"
#include "report/render/html/data.h"
#include "report/render/stats.h"
#include "sampler/tally.h"

#include <stdlib.h>

enum { TIME_SLICES = 4096 }; // of a process's run: finer than the timeline's pixels

// The live blocks of one part that were born in one slice of time and one epoch.
struct cohort {
    uint32_t part;
    size_t epoch;
    uint64_t born_ns;
    struct hs_tally tally;
};

static void put_parts(FILE *out, const struct model *model) {
    const struct site_part *parts = model->parts.items;
    size_t count = model->parts.count;
    struct string_pool threads = {0};
    open_table(out, "parts", count);
    PUT_COLUMN(out, "site", count, parts[i].site);
    PUT_COLUMN(out, "process", count, parts[i].process);
    PUT_COLUMN(out, "thread", count,
               string_number(&threads, parts[i].thread ? parts[i].thread : ""));
    PUT_COLUMN(out, "interval", count, parts[i].sums.max_interval_bytes);
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        open_table(out, view_names[view], count);
        PUT_TALLIES(out, count, parts[i].sums.views[view]);
        fputc('}', out);
    }
    fputc('}', out);
    PUT_LIST(out, "threads", threads.strings.count, put_page_string(out, threads.strings.items[i]));
    string_pool_free(&threads);
}

static void put_cohorts(FILE *out, const struct model *model) {
    VECTOR(struct cohort) cohorts = {0};
    struct index index = {0};
    for (size_t i = 0; i < model->objects.count; i++) {
        const struct object *object = &model->objects.items[i];
        const struct process *process =
            &model->processes.items[model->parts.items[object->part].process];
        size_t epoch = epoch_of(process, object);
        uint32_t number;
        INDEX_ADD(&index, &number, object->part, epoch,
                  object->born_ns / (process->seen_ns / TIME_SLICES + 1));
        if (number >= cohorts.count)
            PUSH(cohorts,
                 (struct cohort){.part = object->part, .epoch = epoch, .born_ns = object->born_ns});
        hs_tally_add(&cohorts.items[number].tally, hs_tally_of(object->size_bytes, object->count));
    }
    open_table(out, "cohorts", cohorts.count);
    PUT_COLUMN(out, "part", cohorts.count, cohorts.items[i].part);
    PUT_COLUMN(out, "epoch", cohorts.count, cohorts.items[i].epoch);
    PUT_COLUMN(out, "bornNs", cohorts.count, cohorts.items[i].born_ns);
    PUT_TALLIES(out, cohorts.count, cohorts.items[i].tally);
    fputc('}', out);
    index_free(&index);
    free(cohorts.items);
}

// Pairs of a lifetime class and its bytes, for those that have any.
static void put_freed(FILE *out, const struct size_class *blocks) {
    fputc('[', out);
    for (size_t i = 0, written = 0; i < HS_LIFETIME_CLASSES; i++) {
        if (blocks->freed_bytes[i] <= 0) continue;
        fprintf(out, "%s%zu,", written++ ? "," : "", i);
        put_page_number(out, blocks->freed_bytes[i]);
    }
    fputc(']', out);
}

static void put_size_classes(FILE *out, const struct model *model) {
    const struct size_class *classes = model->size_classes.items;
    size_t count = model->size_classes.count;
    open_table(out, "classes", count);
    PUT_COLUMN(out, "part", count, page_index(classes[i].part));
    PUT_COLUMN(out, "process", count, classes[i].process);
    PUT_COLUMN(out, "size", count, classes[i].size_class);
    PUT_TALLIES(out, count, classes[i].total);
    PUT_LIST(out, "freed", count, put_freed(out, &classes[i]));
    fputc('}', out);
    PUT_LIST(out, "sizeNames", HS_SIZE_CLASSES, put_page_string(out, say_sizes(i, i).text));
    PUT_LIST(out, "lifetimeNames", HS_LIFETIME_CLASSES, put_page_string(out, say_lifetime(i)));
}

void put_page_amounts(FILE *out, const struct model *model, const struct render_options *options) {
    (void)options;
    put_parts(out, model);
    put_cohorts(out, model);
    put_size_classes(out, model);
}
