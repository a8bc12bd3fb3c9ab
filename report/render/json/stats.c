// docs/stats.md lists the fields.
#include "report/render/stats.h"
#include "report/analyse/cost.h"
#include "report/analyse/rank.h"
#include "report/render/json/parts.h"
#include "report/render/resident.h"

#include <stdlib.h>

static void put_named_amount(struct json *json, const char *key, struct amount amount) {
    json_begin_object(json, key);
    put_json_amount(json, amount);
    json_end_object(json);
}

static void put_delta(struct json *json, struct delta delta) {
    double had_bytes = delta.before.bytes + delta.allocated_bytes;
    json_put_seconds(json, "start_seconds", delta.start_ns);
    json_put_seconds(json, "seconds", delta.end_ns - delta.start_ns);
    json_put_fixed(json, "allocated_bytes", delta.allocated_bytes, 0);
    put_named_amount(json, "before", delta.before);
    put_named_amount(json, "freed", delta.freed);
    put_named_amount(json, "after", delta.after);
    json_put_fixed(json, "freed_share", had_bytes > 0 ? delta.freed.bytes / had_bytes : 0, 4);
    json_put_fixed(json, "allocated_bytes_per_second", per_second(&delta, delta.allocated_bytes),
                   0);
    json_put_fixed(json, "freed_bytes_per_second", per_second(&delta, delta.freed.bytes), 0);
}

static void put_named_delta(struct json *json, const char *key, struct delta delta) {
    json_line(json, 3);
    json_begin_object(json, key);
    put_delta(json, delta);
    json_end_object(json);
}

static void put_epochs(struct json *json, const struct process *process) {
    json_line(json, 3);
    json_begin_array(json, "epochs");
    for (size_t i = 0; i <= process->epochs.count; i++) {
        json_line(json, 4);
        json_begin_object(json, NULL);
        json_put_string(json, "name", epoch_name(process, i));
        json_put_bool(json, "open", i == process->epochs.count);
        put_delta(json, epoch_delta(process, i));
        json_end_object(json);
    }
    json_end_array(json);
    json_put_uint(json, "dropped_marks", process->header.dropped_marks);
}

static void put_timeline(struct json *json, const struct process *process) {
    json_line(json, 3);
    json_begin_array(json, "timeline");
    for (size_t i = 0; i < process->curve.count; i++) {
        const struct hs_point *point = &process->curve.items[i];
        json_line(json, 4);
        json_begin_object(json, NULL);
        json_put_seconds(json, "seconds", point->ns);
        json_put_uint(json, "allocated_bytes", point->allocated_bytes);
        put_named_amount(json, "live", live_at_point(process, point));
        json_put_fixed(json, "highest_bytes", point->highest_bytes, 0);
        json_put_nonzero(json, "resident_bytes", point->resident_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_threads(struct json *json, const struct process *process) {
    json_line(json, 3);
    json_begin_array(json, "threads");
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];
        json_line(json, 4);
        json_begin_object(json, NULL);
        json_put_string(json, "name", *thread->name ? thread->name : NULL);
        json_put_uint(json, "threads", thread->threads);
        json_put_uint(json, "allocated_bytes", thread->allocated_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_phase(struct json *json, const char *key, const struct hs_cost *timed) {
    struct phase_cost cost = phase_cost_of(timed);
    json_line(json, 4);
    json_begin_object(json, key);
    json_put_fixed(json, "ns", cost.total_ns, 0);
    json_put_fixed(json, "ns_low", cost.interval.low, 0);
    json_put_fixed(json, "ns_high", cost.interval.high, 0);
    json_put_fixed(json, "timed_passes", cost.timed_passes, 0);
    json_begin_array(json, "histogram");
    for (size_t i = 0; i < HS_COST_CLASSES; i++) json_put_uint(json, NULL, timed->timings[i]);
    json_end_array(json);
    json_end_object(json);
}

static void put_profiler(struct json *json, const struct hs_header *header) {
    json_line(json, 3);
    json_begin_object(json, "profiler");
    json_put_uint(json, "mapped_bytes", header->own_bytes);
    json_put_uint(json, "timed_one_in", HS_TIMED_ONE_IN);
    for (size_t i = 0; i < HS_COST_PHASES; i++) put_phase(json, phase_names[i], &header->costs[i]);
    json_end_object(json);
}

static void put_process(struct json *json, const struct model *model,
                        const struct process *process) {
    struct histograms histograms = histograms_of_process(model, process);
    json_line(json, 2);
    json_begin_object(json, NULL);
    put_json_process(json, "process", model, process);
    put_named_delta(json, "whole_run", whole_delta(process));
    put_named_delta(json, "recent", recent_delta(process));
    put_epochs(json, process);
    put_timeline(json, process);
    put_resident_json(json, model, process);
    put_threads(json, process);
    put_json_histograms(json, &histograms, process->sums.max_interval_bytes);
    put_profiler(json, &process->header);
    json_end_object(json);
}

void render_stats_json(FILE *out, const struct model *model, const struct render_options *options) {
    struct json json = begin_json(out);
    put_json_notices(&json, model->notices.items, model->notices.count);
    json_line(&json, 1);
    json_begin_array(&json, "processes");
    ranking order = rank_processes(model, VIEW_PEAK);
    for (size_t i = 0; i < order.count; i++) {
        const struct process *process = &model->processes.items[order.items[i].index];
        if (!options->pid || answers_to(process, options->pid)) put_process(&json, model, process);
    }
    free(order.items);
    json_end_array(&json);
    json_finish(&json);
}
