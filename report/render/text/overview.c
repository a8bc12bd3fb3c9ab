#include "report/analyse/uncounted.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/render/text/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NEGLIGIBLE_SHARE 0.01 // of the total

// A process that calls exec leaves a profile for each program that it was.
static char *describe_tree(const struct model *model) {
    struct index pids = {0};
    uint32_t number;
    for (size_t i = 0; i < model->processes.count; i++)
        INDEX_ADD(&pids, &number, process_pid(&model->processes.items[i]));
    char *text = text_format("%" PRIu32 " process%s", pids.count, pids.count == 1 ? "" : "es");
    if (pids.count < model->processes.count)
        text_append(&text, ", %zu profiles", model->processes.count);
    size_t running = processes_that(model, false).count;
    if (running && running < model->processes.count) text_append(&text, ", %zu running", running);
    index_free(&pids);
    return text;
}

void put_run_title(struct page *page, const struct model *model, const char *prefix) {
    const struct process *first = first_process(model);
    char *end = describe_end(first), *command = command_label(model, first);
    char *facts =
        model->processes.count > 1
            ? describe_tree(model)
            : text_format("pid %s, %s%s %s", say_pid(first).text, end,
                          first->header.end == HS_END_NONE ? ", last active at" : " after",
                          say_duration(first->header.updated_ns).text);
    size_t taken = strlen(prefix) + strlen(facts) + strlen(" ()");
    char *fitted = text_fitted(command, page->columns > taken + 8 ? page->columns - taken : 8);
    page_styled(page, STYLE_HEADING, "%s%s (%s)", prefix, fitted, facts);
    free(fitted);
    free(facts);
    free(command);
    free(end);
}

// Frees the remark.
static void put_figure(struct page *page, const struct model *model, const struct sums *sums,
                       enum view view, char *remark) {
    const char *name = view_names[view];
    struct quantity quantity = quantity_of(model, sums, view);
    struct phrase noun = {""};
    if (model->measure == MEASURE_COUNT)
        noun = say("%s%s ", measure_noun(model->measure, view), view == VIEW_TOTAL ? ";" : "");
    if (is_only_bounded(quantity.value, quantity.interval)) {
        char *text = text_format("%s %s%s", say_quantity_error(quantity).text, noun.text, remark);
        page_paragraph(page, say("  %-5s %9s ", name, say_quantity(quantity).text).text, text);
        free(text);
    } else {
        page_line(page, "  %-5s %s %s%s", name, say_quantity_cell(quantity, 9, 9).text, noun.text,
                  remark);
    }
    free(remark);
}

static char *describe_peak(const struct model *model) {
    const struct process *largest = largest_process(model);
    bool is_tree = model->processes.count > 1;
    char *text = is_tree ? text_format("of the largest process, %s", process_name(model, largest))
                         : text_format("at %s", say_duration(largest->header.peak_ns).text);
    if (largest->footprint.outside_bytes > 0 && !model->is_filtered)
        text_append(&text, " (%s%s resident)", is_tree ? "" : "up to ",
                    say_bytes(largest->footprint.bytes).text);
    return text;
}

// Memory of a process that has ended is held no more.
static char *describe_whose_live(const struct model *model) {
    struct process_set running = processes_that(model, false);
    size_t ended = model->processes.count - running.count;
    if (!running.count) return text_copy("of all processes, each as it ended");
    if (!ended) return text_copy("of all processes, all running when seen");
    return text_format(
        "%s in %zu running; the rest in %zu ended",
        say_estimate(running.sums.views[VIEW_LIVE].bytes, sums_interval(&running.sums, VIEW_LIVE))
            .text,
        running.count, ended);
}

static char *describe_live(const struct model *model) {
    const struct process *process = model->processes.items;
    if (model->processes.count > 1) return describe_whose_live(model);
    char *text = text_copy(process->running          ? "now"
                           : process->caught_running ? "at the snapshot"
                           : has_exited(process)     ? "at exit"
                           : is_detached(process)    ? "at the detach"
                                                     : "at the end");
    if (is_attached(process) && !(process->header.flags & HS_FLAG_FORKED))
        text_append(&text, ", of the blocks since the attach");
    if (process->header.flags & HS_FLAG_FORKED)
        text_append(&text, ", besides %s inherited from pid %" PRIu32,
                    say_bytes((double)process->header.inherited_bytes).text,
                    process->header.parent_pid);
    return text;
}

static void add_temporary_share(char **remark, const struct model *model) {
    double total = weight_of(model, &model->sums, VIEW_TOTAL);
    if (total > 0)
        text_append(remark, "; %s%s temporary", model->sums.max_interval_bytes == 0 ? "" : "about ",
                    say_percent(weight_of(model, &model->sums, VIEW_TEMPORARY), total).text);
}

static char *describe_allocations(const struct model *model) {
    char *remark = model->sums.max_interval_bytes == 0
                       ? text_format("%.0f recorded", model->sums.views[VIEW_TOTAL].count)
                       : text_format("%s samples", say_count((double)model->samples, 3).text);
    add_temporary_share(&remark, model);
    return remark;
}

static void put_total(struct page *page, const struct model *model) {
    bool exact = model->sums.max_interval_bytes == 0;
    double bytes = (double)model->allocated_bytes,
           lacking_bytes = uncounted_bytes(model->processes.items, model->processes.count);
    bool is_short = lacking_bytes > NEGLIGIBLE_SHARE * bytes;
    char *remark =
        is_short ? text_format("up to %s; ", say_bytes(bytes + lacking_bytes).text) : NULL;
    text_append(&remark, "%s %s", say_count((double)model->samples, 3).text,
                exact ? "blocks, all recorded" : "samples");
    add_temporary_share(&remark, model);
    page_line(page, "  %-5s %9s %-9s %s", "total", say_bytes(bytes).text,
              exact      ? ""
              : is_short ? "or more"
                         : "counted",
              remark);
    free(remark);
}

static void put_mapped(struct page *page, const struct model *model) {
    double bytes = model->sums.views[VIEW_MAPPED].bytes, peak_bytes = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        peak_bytes += (double)model->processes.items[i].header.mapped_peak_bytes;
    if (peak_bytes > 0 && !model->is_filtered)
        page_line(page, "  %-5s %9s %-9s besides the heap; peak %s: --view %s", "mmap",
                  say_bytes(bytes).text, "counted", say_bytes(peak_bytes).text,
                  view_names[model->sums.views[VIEW_MAPPED_PEAK].bytes > bytes ? VIEW_MAPPED_PEAK
                                                                               : VIEW_MAPPED]);
}

void put_overview(struct page *page, const struct model *model, const char *prefix) {
    put_run_title(page, model, prefix);
    put_figure(page, model, &largest_process(model)->sums, VIEW_PEAK, describe_peak(model));
    put_figure(page, model, &model->sums, VIEW_LIVE, describe_live(model));
    if (model->is_filtered)
        put_figure(page, model, &model->sums, VIEW_TOTAL,
                   text_copy("all three only of the stacks shown"));
    else if (model->measure == MEASURE_COUNT)
        put_figure(page, model, &model->sums, VIEW_TOTAL, describe_allocations(model));
    else
        put_total(page, model);
    put_mapped(page, model);
}
