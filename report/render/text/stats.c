#include "report/render/stats.h"
#include "report/analyse/rank.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/resident.h"
#include "report/render/text/chart.h"
#include "report/render/text/parts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PROCESS_ROWS = 6, THREAD_ROWS = 8, EPOCH_ROWS = 12, BAR_COLUMNS = 20 };

struct phrase say_amount(struct amount amount) {
    return say_amount_cell(amount.bytes, amount.interval, 9, 8);
}

static void put_timeline(struct page *page, const struct model *model,
                         const struct process *process) {
    (void)model;
    page_gap(page);
    put_charts(page, process);
}

static struct amount speed_of(const struct delta *delta, struct amount amount) {
    return (struct amount){
        per_second(delta, amount.bytes),
        {per_second(delta, amount.interval.low), per_second(delta, amount.interval.high)}};
}

static struct amount counted(double bytes) {
    return (struct amount){bytes, {bytes, bytes}};
}

static void put_totals(struct page *page, const struct model *model,
                       const struct process *process) {
    (void)model;
    struct delta whole = whole_delta(process), recent = recent_delta(process);
    struct amount peak = {process->sums.views[VIEW_PEAK].bytes,
                          sums_interval(&process->sums, VIEW_PEAK)};
    page_gap(page);
    page_styled(page, STYLE_HEADING, "%-11s %9s %8s %10s %8s  a second, last %s", "Heap", "bytes",
                "", "a second", "", say_duration(recent.end_ns - recent.start_ns).text);
    page_line(page, "%-11s %s  %s %s", "  allocated",
              say_amount(counted(whole.allocated_bytes)).text,
              say_amount(speed_of(&whole, counted(whole.allocated_bytes))).text,
              say_amount(speed_of(&recent, counted(recent.allocated_bytes))).text);
    page_line(page, "%-11s %s  %s %s", "  freed", say_amount(whole.freed).text,
              say_amount(speed_of(&whole, whole.freed)).text,
              say_amount(speed_of(&recent, recent.freed)).text);
    page_line(page, "%-11s %s", "  live", say_amount(whole.after).text);
    page_line(page, "%-11s %s  at %s", "  peak", say_amount(peak).text,
              say_duration(process->header.peak_ns).text);
    if (process->header.resident_bytes)
        page_line(page, "%-11s %s  at %s, the whole process", "  resident",
                  say_amount(counted((double)process->header.resident_bytes)).text,
                  say_duration(process->header.resident_ns).text);
    if (was_stopped(process))
        page_note(page, "What was allocated while sampling was off counts as freed.");
}

static void put_epoch(struct page *page, const struct process *process, size_t index) {
    struct delta delta = epoch_delta(process, index);
    char *name = text_fitted(epoch_name(process, index), HS_EPOCH_NAME_BYTES);
    page_line(page, "%3zu %8s %9s %9s %9s %5s %s %s", index + 1,
              say_duration(delta.end_ns - delta.start_ns).text,
              say_estimate(delta.before.bytes, delta.before.interval).text,
              say_bytes(delta.allocated_bytes).text,
              say_estimate(delta.freed.bytes, delta.freed.interval).text,
              say_percent(delta.freed.bytes, delta.before.bytes + delta.allocated_bytes).text,
              say_amount_cell(delta.after.bytes, delta.after.interval, 9, 5).text, name);
    free(name);
}

static void put_epochs(struct page *page, const struct model *model,
                       const struct process *process) {
    (void)model;
    size_t count = process->epochs.count + 1, first = count > EPOCH_ROWS ? count - EPOCH_ROWS : 0;
    if (count == 1 && !process->header.dropped_marks) return;
    page_gap(page);
    page_styled(page, STYLE_HEADING, "Epochs%6s %9s %9s %9s %5s %9s %5s %s", "time", "before",
                "allocated", "freed", "share", "after", "", "name");
    if (first) page_line(page, "  (--format json has the %zu before these)", first);
    for (size_t i = first; i < count; i++) put_epoch(page, process, i);
    if (process->header.dropped_marks)
        page_line(page, "  %" PRIu32 " marks found no room, so the last epoch spans them.",
                  process->header.dropped_marks);
}

static void put_thread(struct page *page, const struct process *process, struct thread thread) {
    double bytes = (double)thread.allocated_bytes, all = (double)process->header.allocated_bytes;
    char *name = text_fitted(*thread.name ? thread.name : "[other names]", 16);
    char *bar = bar_of(all > 0 ? bytes / all : 0, BAR_COLUMNS);
    page_line(page, "  %s%*s %9s %8" PRIu32 " %5s %s", name, 18 - (int)text_columns(name), "",
              say_bytes(bytes).text, thread.threads, say_percent(bytes, all).text, bar);
    free(bar);
    free(name);
}

static void put_threads(struct page *page, const struct model *model,
                        const struct process *process) {
    (void)model;
    ranking order = {0};
    for (uint32_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];
        if (thread->threads || thread->allocated_bytes)
            PUSH(order, (struct ranked){i, (double)thread->allocated_bytes, 0});
    }
    if (!order.count) return;
    ranking_sort(&order);
    page_gap(page);
    page_styled(page, STYLE_HEADING, "%-20s %9s %8s", "Threads by name", "allocated", "threads");
    struct thread rest = {.name = "[the rest]"};
    for (size_t i = 0; i < order.count; i++) {
        const struct thread *thread = &process->threads.items[order.items[i].index];
        if (i < THREAD_ROWS) {
            put_thread(page, process, *thread);
            continue;
        }
        rest.threads += thread->threads;
        rest.allocated_bytes += thread->allocated_bytes;
    }
    if (order.count > THREAD_ROWS) put_thread(page, process, rest);
    free(order.items);
}

static stats_section *const sections[] = {
    put_timeline, put_totals, put_resident_text, put_epochs,
    put_threads,  put_sizes,  put_lifetimes,     put_own_cost,
};

static void put_title(struct page *page, const struct model *model, const struct process *process) {
    char *command = command_label(model, process), *end = describe_end(process);
    size_t taken = process->outer_pid ? 66 : 45;
    char *fitted = text_fitted(command, page->columns > taken + 8 ? page->columns - taken : 8);
    page_styled(page, STYLE_HEADING, "%s (pid %s, %s, %s)", fitted, say_pid(process).text, end,
                say_duration(process->seen_ns).text);
    free(fitted);
    free(end);
    free(command);
}

// A pid that called exec has a profile for each program that it was.
static void put_process(struct page *page, const struct model *model,
                        const struct process *process) {
    if (page->lines) page_gap(page);
    put_title(page, model, process);
    for (size_t i = 0; i < COUNT_OF(sections); i++) sections[i](page, model, process);
}

void render_stats_text(FILE *out, const struct model *model, const struct render_options *options) {
    struct page page = {out, options->columns, 0};
    if (model->processes.count > 1 && !options->pid) {
        put_process_table(&page, model, VIEW_PEAK, PROCESS_ROWS);
        page_line(&page, "The first is shown below. For another, add --pid PID.");
    }
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (options->pid ? answers_to(process, options->pid) : process == largest_process(model))
            put_process(&page, model, process);
    }
    if (model->notices.count) page_gap(&page);
    for (size_t i = 0; i < model->notices.count; i++) page_note(&page, model->notices.items[i]);
}
