// The page's stacks. A site is a call, a call is a line and the call that led to it, and a line is
// a place in a function. An inlined call is like any other.
#include "report/analyse/wrappers.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/model/short_name.h"
#include "report/render/html/data.h"

#include <stdlib.h>
#include <string.h>

struct function {
    const char *name;
    uint32_t module;
};

struct line {
    uint32_t function;
    uint32_t file;
    uint32_t number;
    bool is_wrapper;
    bool is_start;
};

struct call {
    uint32_t caller;
    uint32_t line;
};

struct stacks {
    const struct model *model;
    struct wrappers wrappers;
    struct string_pool names, modules, files;
    struct index function_index, line_index, call_index;
    VECTOR(struct function) functions;
    VECTOR(struct line) lines;
    VECTOR(struct call) calls;
    uint32_t *frame_lines;
    uint32_t *node_calls[2]; // plus one, once known: in whole stacks, and in those that were cut
    VECTOR(struct walk) pending; // scratch
};

static uint32_t line_in(struct stacks *stacks, const char *name, const char *module,
                        const char *file, uint32_t number) {
    struct function function = {intern(&stacks->names, name),
                                string_number(&stacks->modules, module ? file_name(module) : "")};
    struct line line = {.file = string_number(&stacks->files, file ? file : ""), .number = number};
    if (INDEX_ADD(&stacks->function_index, &line.function, (uintptr_t)function.name,
                  function.module))
        PUSH(stacks->functions, function);
    uint32_t found;
    if (INDEX_ADD(&stacks->line_index, &found, line.function, (uint64_t)line.file << 32 | number))
        PUSH(stacks->lines, line);
    return found;
}

static uint32_t line_of(struct stacks *stacks, uint32_t index) {
    const struct frame *frame = &stacks->model->frames.items[index];
    char *label = frame_label(stacks->model, frame);
    uint32_t line = line_in(stacks, label, stacks->model->modules.items[frame->module].path,
                            frame->file, frame->line);
    free(label);
    stacks->lines.items[line].is_wrapper = is_wrapper_frame(&stacks->wrappers, index);
    stacks->lines.items[line].is_start = is_start_frame(&stacks->wrappers, index);
    return line;
}

static uint32_t call_to(struct stacks *stacks, uint32_t caller, uint32_t line) {
    uint32_t call;
    if (INDEX_ADD(&stacks->call_index, &call, (uint64_t)caller << 32 | line))
        PUSH(stacks->calls, (struct call){caller, line});
    return call;
}

static uint32_t call_of(struct stacks *stacks, const struct site *site) {
    const struct model *model = stacks->model;
    const char *end = stack_end_label(site->stack_end, site->node != NONE);
    uint32_t *known = stacks->node_calls[end != NULL];
    struct walk walk = walk_from(model, site->node);
    for (; walk.frame != NONE && !known[walk.node]; walk_out(model, &walk))
        PUSH(stacks->pending, walk);
    uint32_t call = walk.frame != NONE ? known[walk.node] - 1
                    : end              ? call_to(stacks, NONE, line_in(stacks, end, NULL, NULL, 0))
                                       : NONE;
    while (stacks->pending.count) {
        walk = stacks->pending.items[--stacks->pending.count];
        call = call_to(stacks, call, stacks->frame_lines[walk.frame]);
        known[walk.node] = call + 1;
    }
    return call;
}

static size_t count_wrappers(const struct wrappers *wrappers, uint32_t node) {
    struct walk blamed = blamed_position(wrappers, node), walk = walk_from(wrappers->model, node);
    size_t count = 0;
    for (; walk.node != blamed.node || walk.frame != blamed.frame; count++)
        walk_out(wrappers->model, &walk);
    return count;
}

// Empty if it is the name itself.
static void put_short_name(struct json *json, const char *name) {
    char *shortened = short_name(name);
    put_page_string(json, NULL, strcmp(shortened, name) == 0 ? "" : shortened);
    free(shortened);
}

static void put_names(struct json *json, const struct stacks *stacks) {
    PUT_LIST(json, "modules", stacks->modules.strings.count,
             put_page_string(json, NULL, stacks->modules.strings.items[i]));
    PUT_LIST(json, "files", stacks->files.strings.count,
             put_page_string(json, NULL, stacks->files.strings.items[i]));
    const struct function *functions = stacks->functions.items;
    size_t count = stacks->functions.count;
    open_table(json, "functions", count);
    PUT_LIST(json, "name", count, put_page_string(json, NULL, functions[i].name));
    PUT_LIST(json, "shortName", count, put_short_name(json, functions[i].name));
    PUT_COLUMN(json, "module", count, functions[i].module);
    json_end_object(json);
    open_table(json, "lines", stacks->lines.count);
    PUT_COLUMN(json, "fn", stacks->lines.count, stacks->lines.items[i].function);
    PUT_COLUMN(json, "file", stacks->lines.count, stacks->lines.items[i].file);
    PUT_COLUMN(json, "number", stacks->lines.count, stacks->lines.items[i].number);
    PUT_COLUMN(json, "isWrapper", stacks->lines.count, stacks->lines.items[i].is_wrapper);
    PUT_COLUMN(json, "isStart", stacks->lines.count, stacks->lines.items[i].is_start);
    json_end_object(json);
}

static void stacks_free(struct stacks *stacks) {
    wrappers_free(&stacks->wrappers);
    string_pool_free(&stacks->names);
    string_pool_free(&stacks->modules);
    string_pool_free(&stacks->files);
    index_free(&stacks->function_index);
    index_free(&stacks->line_index);
    index_free(&stacks->call_index);
    free(stacks->functions.items);
    free(stacks->lines.items);
    free(stacks->calls.items);
    free(stacks->frame_lines);
    free(stacks->node_calls[0]);
    free(stacks->node_calls[1]);
    free(stacks->pending.items);
}

void put_page_stacks(struct json *json, const struct model *model,
                     const struct render_options *options) {
    struct stacks stacks = {.model = model,
                            .wrappers = wrappers_new(model, options->alloc_fns),
                            .frame_lines = zeroed(model->frames.count, sizeof(uint32_t)),
                            .node_calls = {zeroed(model->nodes.count, sizeof(uint32_t)),
                                           zeroed(model->nodes.count, sizeof(uint32_t))}};
    for (uint32_t i = 0; i < model->frames.count; i++) stacks.frame_lines[i] = line_of(&stacks, i);
    const struct site *sites = model->sites.items;
    open_table(json, "sites", model->sites.count);
    PUT_COLUMN(json, "call", model->sites.count, call_of(&stacks, &sites[i]));
    PUT_COLUMN(json, "wrappers", model->sites.count,
               count_wrappers(&stacks.wrappers, sites[i].node));
    json_end_object(json);
    open_table(json, "calls", stacks.calls.count);
    PUT_COLUMN(json, "caller", stacks.calls.count, page_index(stacks.calls.items[i].caller));
    PUT_COLUMN(json, "line", stacks.calls.count, stacks.calls.items[i].line);
    json_end_object(json);
    put_names(json, &stacks);
    stacks_free(&stacks);
}
