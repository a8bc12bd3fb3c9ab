// Everything in the model, one site a line. docs/format.md lists the fields.
#include "report/analyse/rank.h"
#include "report/render/formats.h"
#include "report/render/json/parts.h"

#include <math.h>
#include <stdlib.h>

static double largest_peak_bytes(const struct model *model) {
    double bytes = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        bytes = fmax(bytes, model->processes.items[i].sums.views[VIEW_PEAK].bytes);
    return bytes;
}

static void put_process_set(struct json *json, const char *key, struct process_set set) {
    json_begin_object(json, key);
    json_put_uint(json, "processes", set.count);
    put_json_view(json, "live", &set.sums, VIEW_LIVE);
    json_end_object(json);
}

static void put_totals(struct json *json, const struct model *model) {
    json_line(json, 1);
    json_begin_object(json, "totals");
    put_json_totals(json, &model->sums, model->allocated_bytes, model->samples,
                    model->dropped_samples);
    put_process_set(json, "running", processes_that(model, false));
    put_process_set(json, "ended", processes_that(model, true));
    json_put_bool(json, "peak_is_sum", model->processes.count > 1);
    json_put_rounded(json, "largest_peak_bytes", largest_peak_bytes(model));
    json_end_object(json);
}

static void put_processes(struct json *json, const struct model *model, enum view view) {
    ranking order = rank_processes(model, view);
    json_line(json, 1);
    json_begin_array(json, "processes");
    for (size_t i = 0; i < order.count; i++) {
        json_line(json, 2);
        put_json_process(json, NULL, model, &model->processes.items[order.items[i].index]);
    }
    json_end_array(json);
    free(order.items);
}

static void put_modules(struct json *json, const struct model *model) {
    static const char *const qualities[] = {[SYMBOLS_LINES] = "lines",
                                            [SYMBOLS_NAMES] = "names",
                                            [SYMBOLS_MISSING] = "missing",
                                            [SYMBOLS_CHANGED] = "changed"};
    json_line(json, 1);
    json_begin_array(json, "modules");
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct module *module = &model->modules.items[i];
        if (!module->has_frames || !module->path) continue;
        json_line(json, 2);
        json_begin_object(json, NULL);
        json_put_string(json, "path", module->path);
        json_put_string(json, "build_id", module->build_id);
        json_put_string(json, "symbols", qualities[module->quality]);
        json_end_object(json);
    }
    json_end_array(json);
}

// The JSON for a frame and those that it is inlined into.
static char *call_as_json(const struct model *model, uint32_t innermost) {
    char *text = NULL;
    size_t bytes;
    struct json json = {.out = allocated(open_memstream(&text, &bytes))};
    const struct frame *frames = model->frames.items;
    for (uint32_t i = innermost; i != NONE; i = frames[i].inlined_into)
        put_json_frame(&json, model, &frames[i], frames[innermost].address);
    fclose(json.out);
    return allocated(text);
}

// `calls` keeps the JSON of each call, which most stacks share.
static void put_stack(struct json *json, const struct model *model, const struct site *site,
                      char **calls) {
    static const char *const ends[] = {[HS_STACK_WHOLE] = "whole",
                                       [HS_STACK_DEEP] = "deep",
                                       [HS_STACK_BROKEN] = "broken",
                                       [HS_STACK_OVERFLOW] = "overflow"};
    json_begin_array(json, "frames");
    for (uint32_t node = site->node; node != NONE; node = model->nodes.items[node].caller) {
        uint32_t frame = model->nodes.items[node].frame;
        if (!calls[frame]) calls[frame] = call_as_json(model, frame);
        json_put_elements(json, calls[frame]);
    }
    json_end_array(json);
    json_put_string(json, "stack", ends[site->stack_end]);
}

static void put_sites(struct json *json, const struct model *model, enum view view) {
    char **calls = (char **)zeroed(model->frames.count, sizeof *calls);
    struct site_classes classes = site_classes_new(model);
    ranking order = rank_sites(model, view);
    json_line(json, 1);
    json_begin_array(json, "sites");
    for (size_t i = 0; i < order.count; i++) {
        const struct site *site = &model->sites.items[order.items[i].index];
        struct histograms histograms = {0};
        histograms_add_site(&histograms, &classes, order.items[i].index);
        json_line(json, 2);
        json_begin_object(json, NULL);
        put_stack(json, model, site, calls);
        put_json_views(json, &site->sums);
        put_json_histograms(json, &histograms, site->sums.max_interval_bytes);
        json_end_object(json);
    }
    json_end_array(json);
    site_classes_free(&classes);
    free(order.items);
    for (size_t i = 0; i < model->frames.count; i++) free(calls[i]);
    free((void *)calls);
}

void render_json(FILE *out, const struct model *model, const struct render_options *options) {
    struct json json = begin_json(out);
    json_line(&json, 1);
    put_json_process(&json, "process", model, first_process(model));
    put_json_notices(&json, model->notices.items, model->notices.count);
    json_put_string(&json, "measure", measure_names[model->measure]);
    put_totals(&json, model);
    put_processes(&json, model, options->view);
    put_modules(&json, model);
    put_sites(&json, model, options->view);
    json_finish(&json);
}
