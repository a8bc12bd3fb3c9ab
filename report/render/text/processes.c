#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/render/text/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIGURES_COLUMNS = 39, MIN_COMMAND_COLUMNS = 7 };

char *describe_end(const struct process *process) {
    if (has_exited(process))
        return process->header.end_status
                   ? text_format("exited with %" PRId32, process->header.end_status)
                   : text_copy("exited");
    if (process->header.end == HS_END_EXEC) return text_copy("called exec");
    if (is_detached(process)) return text_copy("detached");
    if (process->signal) return text_format("killed by signal %d", process->signal);
    if (process->caught_running) return text_copy("snapshot taken while it ran");
    return text_copy(process->running ? "running" : "ended abruptly");
}

static struct phrase say_view(const struct model *model, const struct sums *sums, enum view view) {
    return say_quantity(quantity_of(model, sums, view));
}

static double total_bytes(const struct model *model, const struct process *process) {
    return model->is_filtered ? process->sums.views[VIEW_TOTAL].bytes
                              : (double)process->header.allocated_bytes;
}

// Bytes are counted, but blocks are known only from the samples.
static struct phrase say_total(const struct model *model, const struct sums *sums, double bytes) {
    return model->measure == MEASURE_COUNT ? say_view(model, sums, VIEW_TOTAL) : say_bytes(bytes);
}

// A plain exit goes without saying if none runs, which leaves room for the arguments.
static char *describe_process(const struct model *model, const struct process *process,
                              size_t columns) {
    char *facts = text_copy(""), *end = describe_end(process);
    if (process->outer_pid) text_append(&facts, ", pid %" PRIu32 " inside", process->header.pid);
    if (process->header.flags & HS_FLAG_FORKED)
        text_append(&facts, ", inherited %s",
                    say_bytes((double)process->header.inherited_bytes).text);
    else if (process->footprint.outside_bytes > 0)
        text_append(&facts, ", %s resident", say_bytes(process->footprint.bytes).text);
    if (!has_exited(process) || process->header.end_status || processes_that(model, false).count)
        text_append(&facts, ", %s", end);
    size_t room = columns > strlen(facts) + MIN_COMMAND_COLUMNS ? columns - strlen(facts)
                                                                : MIN_COMMAND_COLUMNS;
    const char *name = process_name(model, process);
    char *command =
        room < strlen(name) + strlen(" argument") ? text_copy(name) : command_label(model, process);
    char *text = text_fitted(command, room);
    text_append(&text, "%s", facts);
    free(command);
    free(end);
    free(facts);
    return text;
}

// As in "178 more: 60 as, 60 cc, 58 cc1", the heaviest program first.
static char *describe_rest(const struct model *model, const struct ranked *rest, size_t count) {
    struct string_pool names = {0};
    size_t *counts = zeroed(count, sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[string_number(&names,
                             process_name(model, &model->processes.items[rest[i].index]))]++;
    size_t ended = 0;
    for (size_t i = 0; i < count; i++) ended += has_ended(&model->processes.items[rest[i].index]);
    char *text = text_format("%zu more", count);
    if (ended && processes_that(model, false).count) text_append(&text, " (%zu ended)", ended);
    for (size_t i = 0; i < names.strings.count; i++)
        text_append(&text, "%s %zu %s", i ? "," : ":", counts[i], names.strings.items[i]);
    free(counts);
    string_pool_free(&names);
    return text;
}

// Their peaks came at different times, so that column stays empty.
static void put_rest(struct page *page, const struct model *model, const struct ranked *rest,
                     size_t count) {
    struct sums sums = {0};
    double allocated_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &model->processes.items[rest[i].index];
        sums_add(&sums, &process->sums);
        allocated_bytes += total_bytes(model, process);
    }
    char *text = describe_rest(model, rest, count);
    page_line(page, "%9s %9s %9s %7s  %s", "", say_view(model, &sums, VIEW_LIVE).text,
              say_total(model, &sums, allocated_bytes).text, "", text);
    free(text);
}

void put_process_table(struct page *page, const struct model *model, enum view view, size_t rows) {
    ranking order = rank_processes(model, view);
    page_styled(page, STYLE_HEADING, "%9s %9s %9s %7s  %s", "peak", "live", "total", "pid",
                model->measure == MEASURE_COUNT ? "process, by count" : "process");
    if (rows < order.count && order.count - rows == 1) rows++;
    for (size_t i = 0; i < order.count && i < rows; i++) {
        const struct process *process = &model->processes.items[order.items[i].index];
        char *text = describe_process(model, process, page->columns - FIGURES_COLUMNS);
        page_line(page, "%9s %9s %9s %7" PRIu32 "  %s",
                  say_view(model, &process->sums, VIEW_PEAK).text,
                  say_view(model, &process->sums, VIEW_LIVE).text,
                  say_total(model, &process->sums, total_bytes(model, process)).text,
                  process_pid(process), text);
        free(text);
    }
    if (order.count > rows) put_rest(page, model, order.items + rows, order.count - rows);
    free(order.items);
}
