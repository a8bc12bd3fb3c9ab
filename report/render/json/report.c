// Everything in the model, one site a line. docs/exports.md lists the fields.
#include "report/analyse/rank.h"
#include "report/render/formats.h"
#include "report/render/json/parts.h"
#include "report/render/json/quote.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { SCHEMA = 1 };

static const char *boolean(bool value) {
    return value ? "true" : "false";
}

static void put_field(FILE *out, const char *name, const char *text) {
    fprintf(out, "\"%s\": ", name);
    put_json_string(out, text);
}

// printf takes far longer over a double than over an integer.
static uint64_t whole(double number) {
    return number < 0x1p63 ? (uint64_t)round(number) : INT64_MAX;
}

static void put_views(FILE *out, const struct sums *sums) {
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        const struct hs_tally *tally = &sums->views[view];
        struct interval interval = sums_interval(sums, view),
                        blocks = sums_count_interval(sums, view);
        fprintf(out,
                ", \"%s\": {\"bytes\": %" PRIu64 ", \"count\": %" PRIu64 ", \"bytes_low\": %" PRIu64
                ", \"bytes_high\": %" PRIu64 ", \"count_low\": %" PRIu64
                ", \"count_high\": %" PRIu64 ", \"samples\": %" PRIu64 "}",
                view_names[view], whole(tally->bytes), whole(tally->count), whole(interval.low),
                whole(interval.high), whole(blocks.low), whole(blocks.high), whole(tally->samples));
    }
}

void put_json_notices(FILE *out, const struct model *model) {
    put_json_strings(out, model->notices.items, model->notices.count);
}

void put_json_amount(FILE *out, struct amount amount) {
    fprintf(out, "\"bytes\": %" PRIu64 ", \"bytes_low\": %" PRIu64 ", \"bytes_high\": %" PRIu64,
            whole(amount.bytes), whole(amount.interval.low), whole(amount.interval.high));
}

void put_json_spread(FILE *out, const struct spread *spread, double max_interval_bytes) {
    fputs(", \"sizes\": [", out);
    for (size_t i = 0, written = 0; i < HS_SIZE_CLASSES; i++) {
        const struct hs_tally *sum = &spread->sizes[i];
        if (sum->count == 0) continue;
        fprintf(out,
                "%s{\"from_bytes\": %" PRIu64 ", \"to_bytes\": %" PRIu64 ", \"count\": %" PRIu64
                ", ",
                written++ ? ", " : "", least_size_bytes(i), whole((double)most_size_bytes(i)),
                whole(sum->count));
        put_json_amount(out, amount_of(sum->bytes, sum->variance, max_interval_bytes));
        fputc('}', out);
    }
    fputs("], \"lifetimes\": [", out);
    for (size_t i = 0, written = 0; i < HS_LIFETIME_CLASSES; i++) {
        const struct hs_tally *sum = &spread->lifetimes[i];
        if (sum->bytes == 0) continue;
        fprintf(out, "%s{\"from_ns\": %" PRIu64 ", \"to_ns\": ", written++ ? ", " : "",
                least_lifetime_ns(i));
        if (i + 1 < HS_LIFETIME_CLASSES)
            fprintf(out, "%" PRIu64 ", ", least_lifetime_ns(i + 1));
        else
            fputs("null, ", out);
        put_json_amount(out, amount_of(sum->bytes, sum->variance, max_interval_bytes));
        fputc('}', out);
    }
    fputc(']', out);
}

// Leaves the object open.
static void put_totals(FILE *out, const struct sums *sums, uint64_t allocated_bytes,
                       uint64_t samples, uint64_t dropped_samples) {
    fprintf(out,
            "\"totals\": {\"allocated_bytes\": %" PRIu64 ", \"live_bytes\": %" PRIu64
            ", \"peak_bytes\": %" PRIu64 ", \"samples\": %" PRIu64
            ", \"dropped_samples\": %" PRIu64,
            allocated_bytes, whole(sums->views[VIEW_LIVE].bytes),
            whole(sums->views[VIEW_PEAK].bytes), samples, dropped_samples);
    put_views(out, sums);
}

static void put_end(FILE *out, const struct process *process) {
    static const char *const details[] = {[HS_END_NONE] = NULL,
                                          [HS_END_EXIT] = "exit",
                                          [HS_END_QUICK_EXIT] = "quick_exit",
                                          [HS_END_EXEC] = "exec"};
    uint32_t end = process->header.end;
    bool exited = end == HS_END_EXIT || end == HS_END_QUICK_EXIT;
    put_field(out, "ended", exited ? "exit" : process->running ? "running" : "abrupt");
    fputs(", ", out);
    put_field(out, "ended_by",
              process->signal           ? "signal"
              : process->caught_running ? "snapshot"
                                        : details[end]);
    if (process->signal)
        fprintf(out, ", \"signal\": %d", process->signal);
    else
        fputs(", \"signal\": null", out);
    if (exited)
        fprintf(out, ", \"exit_status\": %" PRId32, process->header.end_status);
    else
        fputs(", \"exit_status\": null", out);
}

static void put_sandbox_losses(FILE *out, uint32_t losses) {
    const char *names[4];
    size_t count = 0;
    if (losses & HS_SANDBOX_FILES) names[count++] = "files";
    if (losses & HS_SANDBOX_NAMES) names[count++] = "names";
    if (losses & HS_SANDBOX_STACKS) names[count++] = "stacks";
    if (losses & HS_SANDBOX_CLOCK) names[count++] = "clock";
    fputs("\"sandbox_losses\": ", out);
    put_json_strings(out, count ? names : NULL, count);
    fputs(", ", out);
}

void put_json_process(FILE *out, const struct model *model, const struct process *process) {
    const struct hs_header *header = &process->header;
    fprintf(out, "{\"pid\": %" PRIu32 ", \"parent_pid\": %" PRIu32 ", \"command\": ", header->pid,
            header->parent_pid);
    put_json_strings(out, process->command.items, process->command.count);
    fputs(", ", out);
    put_field(out, "program",
              process->program == NONE ? NULL : model->modules.items[process->program].path);
    fputs(", ", out);
    put_field(out, "profile", process->path);
    fputs(", ", out);
    put_end(out, process);
    fprintf(
        out,
        ", \"forked\": %s, \"inherited_bytes\": %" PRIu64 ", \"exact\": %s, "
        "\"started_unix_seconds\": %.6f, \"seconds\": %.6f, \"peak_seconds\": %.6f, ",
        boolean(header->flags & HS_FLAG_FORKED), header->inherited_bytes,
        boolean(header->interval_setting == HS_INTERVAL_EXACT && !header->changed_interval_bytes),
        (double)header->started_unix_ns / 1e9, (double)header->updated_ns / 1e9,
        (double)header->peak_ns / 1e9);
    fprintf(out, "\"longest_wait_ns\": %" PRIu64 ", \"deferred_records\": %" PRIu32 ", ",
            header->longest_wait_ns, header->deferred_records);
    put_sandbox_losses(out, header->sandbox_losses);
    put_totals(out, &process->sums, header->allocated_bytes, header->samples,
               header->dropped_samples);
    fputs("}}", out);
}

static void put_processes(FILE *out, const struct model *model, enum view view) {
    ranking order = rank_processes(model, view);
    for (size_t i = 0; i < order.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        put_json_process(out, model, &model->processes.items[order.items[i].index]);
    }
    free(order.items);
}

static void put_modules(FILE *out, const struct model *model) {
    static const char *const qualities[] = {[SYMBOLS_LINES] = "lines",
                                            [SYMBOLS_NAMES] = "names",
                                            [SYMBOLS_MISSING] = "missing",
                                            [SYMBOLS_CHANGED] = "changed"};
    size_t written = 0;
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct module *module = &model->modules.items[i];
        if (!module->has_frames || !module->path) continue;
        fputs(written++ ? ",\n  {" : "\n  {", out);
        put_field(out, "path", module->path);
        fputs(", ", out);
        put_field(out, "build_id", module->build_id);
        fprintf(out, ", \"symbols\": \"%s\"}", qualities[module->quality]);
    }
}

void put_json_frame(FILE *out, const struct model *model, const struct frame *frame,
                    uint64_t address) {
    fputc('{', out);
    put_field(out, "function", frame->function);
    fputs(", ", out);
    put_field(out, "file", frame->file);
    if (frame->line)
        fprintf(out, ", \"line\": %" PRIu32 ", ", frame->line);
    else
        fputs(", \"line\": null, ", out);
    put_field(out, "module", model->modules.items[frame->module].path);
    fprintf(out, ", \"offset\": %" PRIu64 ", \"inlined\": %s}", address,
            boolean(frame->inlined_into != NONE));
}

// The JSON for a frame and those that it is inlined into.
static char *call_as_json(const struct model *model, uint32_t innermost) {
    char *text = NULL;
    size_t bytes;
    FILE *out = allocated(open_memstream(&text, &bytes));
    for (uint32_t i = innermost; i != NONE; i = model->frames.items[i].inlined_into) {
        if (i != innermost) fputs(", ", out);
        put_json_frame(out, model, &model->frames.items[i], model->frames.items[innermost].address);
    }
    fclose(out);
    return allocated(text);
}

// Leaves the object open. `calls` keeps the JSON of each call, which most stacks share.
static void put_site(FILE *out, const struct model *model, const struct site *site, char **calls) {
    static const char *const ends[] = {[HS_STACK_WHOLE] = "whole",
                                       [HS_STACK_DEEP] = "deep",
                                       [HS_STACK_BROKEN] = "broken",
                                       [HS_STACK_OVERFLOW] = "overflow"};
    fputs("{\"frames\": [", out);
    for (uint32_t node = site->node; node != NONE; node = model->nodes.items[node].caller) {
        uint32_t frame = model->nodes.items[node].frame;
        if (!calls[frame]) calls[frame] = call_as_json(model, frame);
        if (node != site->node) fputs(", ", out);
        fputs(calls[frame], out);
    }
    fprintf(out, "], \"stack\": \"%s\"", ends[site->stack_end]);
    put_views(out, &site->sums);
}

static void put_sites(FILE *out, const struct model *model, enum view view) {
    char **calls = (char **)zeroed(model->frames.count, sizeof *calls);
    struct site_classes classes = site_classes_new(model);
    ranking order = rank_sites(model, view);
    for (size_t i = 0; i < order.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        const struct site *site = &model->sites.items[order.items[i].index];
        put_site(out, model, site, calls);
        struct spread spread = {0};
        spread_add_site(&spread, &classes, order.items[i].index);
        put_json_spread(out, &spread, site->sums.max_interval_bytes);
        fputc('}', out);
    }
    site_classes_free(&classes);
    free(order.items);
    for (size_t i = 0; i < model->frames.count; i++) free(calls[i]);
    free((void *)calls);
}

void render_json(FILE *out, const struct model *model, const struct render_options *options) {
    fprintf(out, "{\"schema\": %d,\n \"process\": ", SCHEMA);
    put_json_process(out, model, first_process(model));
    fputs(",\n \"notices\": ", out);
    put_json_notices(out, model);
    fputs(",\n ", out);
    put_totals(out, &model->sums, model->allocated_bytes, model->samples, model->dropped_samples);
    fprintf(out, ", \"peak_is_sum\": %s, \"largest_peak_bytes\": %" PRIu64 "},\n \"processes\": [",
            boolean(model->processes.count > 1),
            whole(largest_process(model)->sums.views[VIEW_PEAK].bytes));
    put_processes(out, model, options->view);
    fputs("],\n \"modules\": [", out);
    put_modules(out, model);
    fputs("],\n \"sites\": [", out);
    put_sites(out, model, options->view);
    fputs("]}\n", out);
}
