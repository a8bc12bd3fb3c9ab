// docs/stats.md lists the fields.
#include "report/render/stats.h"
#include "report/analyse/cost.h"
#include "report/analyse/rank.h"
#include "report/render/json/parts.h"
#include "report/render/json/quote.h"
#include "report/render/resident.h"

#include <inttypes.h>
#include <stdlib.h>

// Writes members of a process's object, each after a comma.
typedef void json_section(FILE *out, const struct model *model, const struct process *process);

static void put_named_amount(FILE *out, const char *name, struct amount amount) {
    fprintf(out, ", \"%s\": {", name);
    put_json_amount(out, amount);
    fputc('}', out);
}

static void put_flow(FILE *out, struct flow flow) {
    double had_bytes = flow.before.bytes + flow.allocated_bytes;
    fprintf(out, "\"start_seconds\": %.6f, \"seconds\": %.6f, \"allocated_bytes\": %.0f",
            (double)flow.start_ns / 1e9, (double)(flow.end_ns - flow.start_ns) / 1e9,
            flow.allocated_bytes);
    put_named_amount(out, "before", flow.before);
    put_named_amount(out, "freed", flow.freed);
    put_named_amount(out, "after", flow.after);
    fprintf(out,
            ", \"freed_share\": %.4f, \"allocated_bytes_per_second\": %.0f, "
            "\"freed_bytes_per_second\": %.0f",
            had_bytes > 0 ? flow.freed.bytes / had_bytes : 0,
            per_second(&flow, flow.allocated_bytes), per_second(&flow, flow.freed.bytes));
}

static void put_flows(FILE *out, const struct model *model, const struct process *process) {
    (void)model;
    fputs(",\n   \"whole_run\": {", out);
    put_flow(out, whole_flow(process));
    fputs("},\n   \"recent\": {", out);
    put_flow(out, recent_flow(process));
    fputs("},\n   \"epochs\": [", out);
    for (size_t i = 0; i <= process->epochs.count; i++) {
        fprintf(out, "%s\n    {\"name\": ", i ? "," : "");
        put_json_string(out, epoch_name(process, i));
        fprintf(out, ", \"open\": %s, ", i == process->epochs.count ? "true" : "false");
        put_flow(out, epoch_flow(process, i));
        fputc('}', out);
    }
    fprintf(out, "], \"dropped_marks\": %" PRIu32, process->header.dropped_marks);
}

static void put_timeline(FILE *out, const struct model *model, const struct process *process) {
    (void)model;
    fputs(",\n   \"timeline\": [", out);
    for (size_t i = 0; i < process->points.count; i++) {
        const struct hs_point *point = &process->points.items[i];
        fprintf(out, "%s\n    {\"seconds\": %.6f, \"allocated_bytes\": %" PRIu64, i ? "," : "",
                (double)point->ns / 1e9, point->allocated_bytes);
        put_named_amount(out, "live", live_at_point(process, point));
        fprintf(out, ", \"highest_bytes\": %.0f, \"resident_bytes\": ", point->highest_bytes);
        if (point->resident_bytes)
            fprintf(out, "%" PRIu64 "}", point->resident_bytes);
        else
            fputs("null}", out);
    }
    fputc(']', out);
}

static void put_threads(FILE *out, const struct model *model, const struct process *process) {
    (void)model;
    fputs(",\n   \"threads\": [", out);
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];
        fprintf(out, "%s\n    {\"name\": ", i ? "," : "");
        put_json_string(out, *thread->name ? thread->name : NULL);
        fprintf(out, ", \"threads\": %" PRIu32 ", \"allocated_bytes\": %" PRIu64 "}",
                thread->threads, thread->allocated_bytes);
    }
    fputc(']', out);
}

static void put_spread(FILE *out, const struct model *model, const struct process *process) {
    struct spread spread = spread_of_process(model, process);
    put_json_spread(out, &spread, process->sums.max_interval_bytes);
}

static void put_profiler(FILE *out, const struct model *model, const struct process *process) {
    (void)model;
    fprintf(out, ",\n   \"profiler\": {\"mapped_bytes\": %" PRIu64 ", \"timed_one_in\": %d",
            process->header.own_bytes, HS_TIMED_ONE_IN);
    for (size_t i = 0; i < HS_COST_PHASES; i++) {
        struct phase_cost cost = phase_cost_of(&process->header.costs[i]);
        fprintf(out,
                ",\n    \"%s\": {\"ns\": %.0f, \"ns_low\": %.0f, \"ns_high\": %.0f, "
                "\"timed_passes\": %.0f, \"histogram\": [",
                phase_names[i], cost.total_ns, cost.interval.low, cost.interval.high,
                cost.timed_passes);
        for (size_t j = 0; j < HS_COST_CLASSES; j++)
            fprintf(out, "%s%" PRIu64, j ? ", " : "", process->header.costs[i].timings[j]);
        fputs("]}", out);
    }
    fputc('}', out);
}

static json_section *const sections[] = {
    put_flows, put_timeline, put_resident_json, put_threads, put_spread, put_profiler,
};

void render_stats_json(FILE *out, const struct model *model, const struct render_options *options) {
    fputs("{\"schema\": 1,\n \"notices\": ", out);
    put_json_notices(out, model);
    fputs(",\n \"processes\": [", out);
    ranking order = rank_processes(model, VIEW_PEAK);
    for (size_t i = 0, written = 0; i < order.count; i++) {
        const struct process *process = &model->processes.items[order.items[i].index];
        if (options->pid && process->header.pid != options->pid) continue;
        fprintf(out, "%s\n  {\"process\": ", written++ ? "," : "");
        put_json_process(out, model, process);
        for (size_t j = 0; j < COUNT_OF(sections); j++) sections[j](out, model, process);
        fputc('}', out);
    }
    free(order.items);
    fputs("]}\n", out);
}
