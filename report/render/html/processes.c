// The page's processes, each with its totals, timeline and epochs.
#include "report/analyse/flow.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/html/data.h"
#include "report/render/text/parts.h"

#include <math.h>

static void put_timeline(FILE *out, const struct process *process) {
    const struct hs_point *points = process->points.items;
    size_t count = process->points.count;
    open_table(out, "points", count);
    PUT_COLUMN(out, "ns", count, points[i].ns);
    PUT_COLUMN(out, "live", count, points[i].live_bytes);
    PUT_COLUMN(out, "variance", count, points[i].live_variance);
    PUT_COLUMN(out, "highest", count, points[i].highest_bytes);
    PUT_COLUMN(out, "resident", count, points[i].resident_bytes);
    fputc('}', out);
    size_t epochs = process->epochs.count ? process->epochs.count + 1 : 0;
    open_table(out, "epochs", epochs);
    PUT_LIST(out, "name", epochs, put_page_string(out, epoch_name(process, i)));
    PUT_COLUMN(out, "endNs", epochs, epoch_flow(process, i).end_ns);
    fputc('}', out);
}

static void put_process(FILE *out, const struct model *model, const struct process *process) {
    const struct hs_header *header = &process->header;
    fprintf(out, "{\"exited\":%s", has_exited(process) ? "true" : "false");
    put_text_member(out, "name", text_copy(process_name(model, process)));
    put_text_member(out, "command", command_label(model, process));
    put_text_member(out, "end", describe_end(process));
    put_number_member(out, "pid", header->pid);
    put_number_member(
        out, "startNs",
        (double)(header->started_unix_ns - first_process(model)->header.started_unix_ns));
    put_number_member(out, "seenNs", (double)process->seen_ns);
    put_number_member(out, "peakNs", (double)header->peak_ns);
    put_number_member(out, "peakBytes", header->peak_bytes);
    put_number_member(out, "allocated", (double)header->allocated_bytes);
    put_number_member(out, "inherited", (double)header->inherited_bytes);
    put_number_member(out, "samples", (double)header->samples);
    put_number_member(out, "interval", process->sums.max_interval_bytes);
    open_table(out, "views", VIEW_COUNT);
    PUT_TALLIES(out, VIEW_COUNT, process->sums.views[i]);
    fputc('}', out);
    put_timeline(out, process);
    fputc('}', out);
}

void put_page_processes(FILE *out, const struct model *model,
                        const struct render_options *options) {
    (void)options;
    const struct process *first = first_process(model);
    put_number_member(out, "first", (double)(first - model->processes.items));
    put_number_member(out, "startedMs", floor((double)first->header.started_unix_ns / 1e6));
    PUT_LIST(out, "processes", model->processes.count,
             put_process(out, model, &model->processes.items[i]));
}
