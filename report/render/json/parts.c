#include "report/render/json/parts.h"

enum { SCHEMA = 1 };

struct json begin_json(FILE *out) {
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_put_uint(&json, "schema", SCHEMA);
    return json;
}

void put_json_notices(struct json *json, const char *const *notices, size_t count) {
    json_line(json, 1);
    json_put_strings(json, "notices", notices, count);
}

void put_json_view(struct json *json, const char *key, const struct sums *sums, enum view view) {
    const struct hs_tally *tally = &sums->views[view];
    struct interval bytes = sums_interval(sums, view), count = sums_count_interval(sums, view);
    json_begin_object(json, key);
    json_put_rounded(json, "bytes", tally->bytes);
    json_put_rounded(json, "count", tally->count);
    json_put_rounded(json, "bytes_low", bytes.low);
    json_put_rounded(json, "bytes_high", bytes.high);
    json_put_rounded(json, "count_low", count.low);
    json_put_rounded(json, "count_high", count.high);
    json_put_rounded(json, "samples", tally->samples);
    json_end_object(json);
}

void put_json_views(struct json *json, const struct sums *sums) {
    for (enum view view = 0; view < VIEW_COUNT; view++)
        put_json_view(json, view_names[view], sums, view);
}

void put_json_totals(struct json *json, const struct sums *sums, uint64_t allocated_bytes,
                     uint64_t samples, uint64_t dropped_samples) {
    json_put_uint(json, "allocated_bytes", allocated_bytes);
    json_put_rounded(json, "live_bytes", sums->views[VIEW_LIVE].bytes);
    json_put_rounded(json, "peak_bytes", sums->views[VIEW_PEAK].bytes);
    json_put_uint(json, "samples", samples);
    json_put_uint(json, "dropped_samples", dropped_samples);
    put_json_views(json, sums);
}

void put_json_amount(struct json *json, struct amount amount) {
    json_put_rounded(json, "bytes", amount.bytes);
    json_put_rounded(json, "bytes_low", amount.interval.low);
    json_put_rounded(json, "bytes_high", amount.interval.high);
}

void put_json_histograms(struct json *json, const struct histograms *histograms,
                         double max_interval_bytes) {
    json_begin_array(json, "sizes");
    for (size_t i = 0; i < HS_SIZE_CLASSES; i++) {
        const struct hs_tally *sum = &histograms->sizes[i];
        if (sum->count == 0) continue;
        json_begin_object(json, NULL);
        json_put_uint(json, "from_bytes", least_size_bytes(i));
        json_put_rounded(json, "to_bytes", (double)most_size_bytes(i));
        json_put_rounded(json, "count", sum->count);
        put_json_amount(json, amount_of(sum->bytes, sum->variance, max_interval_bytes));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "lifetimes");
    for (size_t i = 0; i < HS_LIFETIME_CLASSES; i++) {
        const struct hs_tally *sum = &histograms->lifetimes[i];
        if (sum->bytes == 0) continue;
        json_begin_object(json, NULL);
        json_put_uint(json, "from_ns", least_lifetime_ns(i));
        json_put_nonzero(json, "to_ns", i + 1 < HS_LIFETIME_CLASSES ? least_lifetime_ns(i + 1) : 0);
        put_json_amount(json, amount_of(sum->bytes, sum->variance, max_interval_bytes));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_end(struct json *json, const struct process *process) {
    static const char *const details[] = {[HS_END_NONE] = NULL,
                                          [HS_END_EXIT] = "exit",
                                          [HS_END_QUICK_EXIT] = "quick_exit",
                                          [HS_END_EXEC] = "exec",
                                          [HS_END_DETACHED] = "detached"};
    uint32_t end = process->header.end;
    bool exited = end == HS_END_EXIT || end == HS_END_QUICK_EXIT;
    json_put_string(json, "ended",
                    exited                 ? "exit"
                    : is_detached(process) ? "detached"
                    : process->running     ? "running"
                                           : "abrupt");
    json_put_string(json, "ended_by",
                    process->signal           ? "signal"
                    : process->caught_running ? "snapshot"
                                              : details[end]);
    json_put_nonzero(json, "signal", (uint64_t)process->signal);
    if (exited)
        json_put_int(json, "exit_status", process->header.end_status);
    else
        json_put_null(json, "exit_status");
}

static void put_sandbox_losses(struct json *json, uint32_t losses) {
    json_begin_array(json, "sandbox_losses");
    if (losses & HS_SANDBOX_FILES) json_put_string(json, NULL, "files");
    if (losses & HS_SANDBOX_NAMES) json_put_string(json, NULL, "names");
    if (losses & HS_SANDBOX_STACKS) json_put_string(json, NULL, "stacks");
    if (losses & HS_SANDBOX_CLOCK) json_put_string(json, NULL, "clock");
    json_end_array(json);
}

void put_json_process(struct json *json, const char *key, const struct model *model,
                      const struct process *process) {
    const struct hs_header *header = &process->header;
    json_begin_object(json, key);
    json_put_uint(json, "pid", header->pid);
    json_put_nonzero(json, "outer_pid", process->outer_pid);
    json_put_uint(json, "parent_pid", header->parent_pid);
    json_put_strings(json, "command", process->command.items, process->command.count);
    json_put_string(json, "program",
                    process->program == NONE ? NULL : model->modules.items[process->program].path);
    json_put_string(json, "profile", process->path);
    put_end(json, process);
    json_put_bool(json, "forked", header->flags & HS_FLAG_FORKED);
    json_put_uint(json, "inherited_bytes", header->inherited_bytes);
    json_put_bool(json, "attached", is_attached(process));
    json_put_nonzero(json, "attach_resident_bytes", header->attach_resident_bytes);
    json_put_nonzero(json, "attach_anonymous_bytes", header->attach_anonymous_bytes);
    json_put_nonzero(json, "attach_age_ns", header->attach_age_ns);
    json_put_string(json, "unwinder",
                    header->flags & HS_FLAG_LIBUNWIND &&
                            !(header->notices & HS_NOTICE_LIBUNWIND_ABSENT)
                        ? "libunwind"
                        : "cached");
    json_put_bool(json, "exact",
                  header->interval_setting == HS_INTERVAL_EXACT && !header->changed_interval_bytes);
    json_put_seconds(json, "started_unix_seconds", header->started_unix_ns);
    json_put_seconds(json, "seconds", header->updated_ns);
    json_put_seconds(json, "peak_seconds", header->peak_ns);
    json_put_uint(json, "longest_wait_ns", header->longest_wait_ns);
    json_put_uint(json, "deferred_records", header->deferred_records);
    json_put_nonzero(json, "peak_anonymous_bytes", (uint64_t)process->footprint.bytes);
    json_put_rounded(json, "unseen_resident_bytes", process->footprint.unseen_bytes);
    put_sandbox_losses(json, header->sandbox_losses);
    json_begin_object(json, "totals");
    put_json_totals(json, &process->sums, header->allocated_bytes, header->samples,
                    header->dropped_samples);
    json_end_object(json);
    json_end_object(json);
}

void put_json_frame(struct json *json, const struct model *model, const struct frame *frame,
                    uint64_t address) {
    json_begin_object(json, NULL);
    json_put_string(json, "function", frame->function);
    json_put_string(json, "file", frame->file);
    json_put_nonzero(json, "line", frame->line);
    json_put_string(json, "module",
                    frame->is_python ? NULL : model->modules.items[frame->module].path);
    json_put_uint(json, "offset", address);
    json_put_bool(json, "inlined", frame->inlined_into != NONE);
    json_put_string(json, "language", frame->is_python ? "python" : "native");
    json_end_object(json);
}

void put_json_frames(struct json *json, const struct model *model, uint32_t site, size_t depth) {
    json_begin_array(json, "frames");
    struct walk walk = whole_walk_from(model, site == NONE ? NONE : model->sites.items[site].node);
    for (size_t i = 0; i < depth && walk.frame != NONE; i++, whole_walk_out(model, &walk))
        put_json_frame(json, model, &model->frames.items[walk.frame],
                       model->frames.items[model->nodes.items[walk.node].frame].address);
    json_end_array(json);
}
