// The page's processes, each with its totals, timeline and epochs.
#include "report/analyse/delta.h"
#include "report/analyse/uncounted.h"
#include "report/model/labels.h"
#include "report/render/html/data.h"
#include "report/render/text/parts.h"

#include <math.h>

static void put_timeline(struct json *json, const struct process *process) {
    const struct hs_point *points = process->curve.items;
    size_t count = process->curve.count;
    open_table(json, "points", count);
    PUT_COLUMN(json, "ns", count, points[i].ns);
    PUT_COLUMN(json, "live", count, points[i].live_bytes);
    PUT_COLUMN(json, "variance", count, points[i].live_variance);
    PUT_COLUMN(json, "highest", count, points[i].highest_bytes);
    PUT_COLUMN(json, "resident", count, points[i].resident_bytes);
    json_end_object(json);
    size_t epochs = process->epochs.count ? process->epochs.count + 1 : 0;
    open_table(json, "epochs", epochs);
    PUT_LIST(json, "name", epochs, put_page_string(json, NULL, epoch_name(process, i)));
    PUT_COLUMN(json, "endNs", epochs, epoch_delta(process, i).end_ns);
    json_end_object(json);
}

static void put_process(struct json *json, const struct model *model,
                        const struct process *process) {
    const struct hs_header *header = &process->header;
    json_begin_object(json, NULL);
    json_put_bool(json, "exited", has_exited(process));
    json_put_bool(json, "detached", is_detached(process));
    put_page_string(json, "name", process_name(model, process));
    put_text_member(json, "command", command_label(model, process));
    put_text_member(json, "end", describe_end(process));
    json_put_number(json, "pid", process_pid(process));
    json_put_string(json, "pids", say_pid(process).text);
    json_put_bool(json, "running", process->running);
    json_put_bool(json, "ended", has_ended(process));
    json_put_number(
        json, "startNs",
        (double)(header->started_unix_ns - first_process(model)->header.started_unix_ns));
    json_put_number(json, "seenNs", (double)process->seen_ns);
    json_put_number(json, "updatedNs", (double)header->updated_ns);
    json_put_number(json, "peakNs", (double)header->peak_ns);
    json_put_number(json, "peakBytes", header->peak_bytes);
    json_put_number(json, "size", process_bytes(model, process));
    json_put_number(json, "allocated", (double)header->allocated_bytes);
    json_put_number(json, "uncounted", uncounted_bytes(process, 1));
    json_put_number(json, "inherited", (double)header->inherited_bytes);
    json_put_number(json, "samples", (double)header->samples);
    json_put_number(json, "interval", process->sums.max_interval_bytes);
    json_put_bool(json, "isWhole", process->sums.is_whole);
    open_table(json, "views", VIEW_COUNT);
    PUT_TALLIES(json, VIEW_COUNT, process->sums.views[i]);
    PUT_MARGINS(json, VIEW_COUNT, i == VIEW_PEAK, process->sums);
    json_end_object(json);
    put_timeline(json, process);
    json_end_object(json);
}

void put_page_processes(struct json *json, const struct model *model) {
    const struct process *first = first_process(model);
    json_put_number(json, "first", (double)(first - model->processes.items));
    json_put_number(json, "startedMs", floor((double)first->header.started_unix_ns / 1e6));
    PUT_LIST(json, "processes", model->processes.count,
             put_process(json, model, &model->processes.items[i]));
}
