// The page's stacks. A site is a call, a call is a line and the call that led to it, and a line is
// a place in one module. An inlined call is like any other. Lines join into functions and hotspots
// as they do in text.
#include "report/analyse/groups.h"
#include "report/analyse/hotspots.h"
#include "report/analyse/python_blame.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/model/python.h"
#include "report/render/advice.h"
#include "report/render/code_kind.h"
#include "report/render/html/data.h"

#include <stdlib.h>

struct line {
    const char *name; // whole
    uint32_t function;
    uint32_t hotspot;
    uint32_t module;
    uint32_t file;
    uint32_t number;
    enum code_kind kind;
    bool is_wrapper;
    bool is_start;
    bool is_unnamed;
};

struct call {
    uint32_t caller;
    uint32_t line;
};

struct stacks {
    const struct model *model;
    bool has_python;
    struct wrappers wrappers;
    struct string_pool names, modules, files, callees;
    struct index function_index, hotspot_index, line_index, call_index;
    VECTOR(const char *) functions; // their short names
    VECTOR(char *) advice;          // for each of `modules`, or NULL
    VECTOR(struct line) lines;
    VECTOR(struct call) calls;
    uint32_t *frame_lines;
    uint32_t *node_calls[2]; // plus one, once known: in whole stacks, and in those that were cut
    VECTOR(struct walk) pending; // scratch
};

static uint32_t module_in(struct stacks *stacks, const struct module *module) {
    uint32_t number = string_number(&stacks->modules, module && module->path ? module->path : "");
    if (number == stacks->advice.count) PUSH(stacks->advice, NULL);
    if (module && !stacks->advice.items[number] && needs_names(module, stacks->has_python))
        stacks->advice.items[number] = naming_advice(module);
    return number;
}

static uint32_t function_in(struct stacks *stacks, uint64_t key, const char *name) {
    uint32_t number;
    if (INDEX_ADD(&stacks->function_index, &number, key))
        PUSH(stacks->functions, intern(&stacks->names, name));
    return number;
}

static uint32_t line_in(struct stacks *stacks, struct line line) {
    uint32_t number;
    if (INDEX_ADD(&stacks->line_index, &number, (uint64_t)line.hotspot << 32 | line.module,
                  line.function, line.is_wrapper * 2U + line.is_start))
        PUSH(stacks->lines, line);
    return number;
}

static uint32_t line_of(struct stacks *stacks, uint32_t index, uint32_t function) {
    const struct model *model = stacks->model;
    const struct frame *frame = &model->frames.items[index];
    char *label = frame_label(model, frame), *name = frame_name(model, frame);
    struct line line = {.name = intern(&stacks->names, label),
                        .function = function_in(stacks, function, name),
                        .module = module_in(stacks, &model->modules.items[frame->module]),
                        .file = string_number(&stacks->files, frame->file ? frame->file : ""),
                        .number = frame->line,
                        .kind = code_kind_of(model, index),
                        .is_wrapper = is_wrapper_frame(&stacks->wrappers, index),
                        .is_start = is_start_frame(&stacks->wrappers, index),
                        .is_unnamed = !frame->function};
    number_line(&stacks->hotspot_index, model, index, HS_STACK_WHOLE, &line.hotspot);
    free(name);
    free(label);
    return line_in(stacks, line);
}

// Stands for the frames that a stack lacks.
static uint32_t line_of_end(struct stacks *stacks, const char *label, enum hs_stack_end end) {
    const char *name = intern(&stacks->names, label);
    struct line line = {.name = name,
                        .function = function_in(stacks, ~(uint64_t)(uintptr_t)name, name),
                        .module = module_in(stacks, NULL),
                        .kind = CODE_KINDS,
                        .file = string_number(&stacks->files, "")};
    number_line(&stacks->hotspot_index, stacks->model, NONE, end, &line.hotspot);
    return line_in(stacks, line);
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
                    : end ? call_to(stacks, NONE, line_of_end(stacks, end, site->stack_end))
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

// What the blamed line of Python called, if the blame has passed over that.
static uint32_t callee_of(struct stacks *stacks, uint32_t node) {
    char *name = stacks->has_python
                     ? python_callee(stacks->model, node, blamed_position(&stacks->wrappers, node))
                     : NULL;
    uint32_t number = string_number(&stacks->callees, name ? name : "");
    free(name);
    return number;
}

// Empty if it is its function's short name.
static const char *whole_name(const struct stacks *stacks, const struct line *line) {
    return line->name == stacks->functions.items[line->function] ? "" : line->name;
}

static void put_lines(struct json *json, const struct stacks *stacks) {
    const struct line *lines = stacks->lines.items;
    size_t count = stacks->lines.count;
    struct string_pool names = {0};
    open_table(json, "lines", count);
    PUT_COLUMN(json, "fn", count, lines[i].function);
    PUT_COLUMN(json, "hotspot", count, lines[i].hotspot);
    PUT_COLUMN(json, "name", count, string_number(&names, whole_name(stacks, &lines[i])));
    PUT_COLUMN(json, "module", count, lines[i].module);
    PUT_COLUMN(json, "file", count, lines[i].file);
    PUT_COLUMN(json, "number", count, lines[i].number);
    PUT_COLUMN(json, "kind", count, lines[i].kind);
    PUT_COLUMN(json, "isPython", count, lines[i].kind < CODE_NATIVE);
    PUT_COLUMN(json, "isWrapper", count, lines[i].is_wrapper);
    PUT_COLUMN(json, "isStart", count, lines[i].is_start);
    PUT_COLUMN(json, "isUnnamed", count, lines[i].is_unnamed);
    json_end_object(json);
    PUT_LIST(json, "wholeNames", names.strings.count,
             put_page_string(json, NULL, names.strings.items[i]));
    string_pool_free(&names);
}

static void put_names(struct json *json, const struct stacks *stacks) {
    PUT_LIST(json, "modules", stacks->modules.strings.count,
             put_page_string(json, NULL, stacks->modules.strings.items[i]));
    PUT_LIST(json, "files", stacks->files.strings.count,
             put_page_string(json, NULL, stacks->files.strings.items[i]));
    if (stacks->has_python)
        PUT_LIST(json, "kinds", CODE_KINDS, put_page_string(json, NULL, code_kind_names[i]));
    PUT_LIST(json, "callees", stacks->callees.strings.count,
             put_page_string(json, NULL, stacks->callees.strings.items[i]));
    PUT_LIST(json, "namingAdvice", stacks->advice.count,
             put_page_string(json, NULL, stacks->advice.items[i]));
    PUT_LIST(json, "functions", stacks->functions.count,
             put_page_string(json, NULL, stacks->functions.items[i]));
}

static void stacks_free(struct stacks *stacks) {
    wrappers_free(&stacks->wrappers);
    string_pool_free(&stacks->names);
    string_pool_free(&stacks->modules);
    string_pool_free(&stacks->files);
    string_pool_free(&stacks->callees);
    index_free(&stacks->function_index);
    index_free(&stacks->line_index);
    index_free(&stacks->call_index);
    index_free(&stacks->hotspot_index);
    for (size_t i = 0; i < stacks->advice.count; i++) free(stacks->advice.items[i]);
    free((void *)stacks->advice.items);
    free((void *)stacks->functions.items);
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
                            .has_python = has_python_frames(model),
                            .wrappers = wrappers_new(model, options->alloc_fns),
                            .frame_lines = zeroed(model->frames.count, sizeof(uint32_t)),
                            .node_calls = {zeroed(model->nodes.count, sizeof(uint32_t)),
                                           zeroed(model->nodes.count, sizeof(uint32_t))}};
    uint32_t *functions = number_functions(model);
    for (uint32_t i = 0; i < model->frames.count; i++)
        stacks.frame_lines[i] = line_of(&stacks, i, functions[i]);
    free(functions);
    const struct site *sites = model->sites.items;
    open_table(json, "sites", model->sites.count);
    PUT_COLUMN(json, "call", model->sites.count, call_of(&stacks, &sites[i]));
    PUT_COLUMN(json, "callee", model->sites.count, callee_of(&stacks, sites[i].node));
    PUT_COLUMN(json, "wrappers", model->sites.count,
               count_wrappers(&stacks.wrappers, sites[i].node));
    json_end_object(json);
    open_table(json, "calls", stacks.calls.count);
    PUT_COLUMN(json, "caller", stacks.calls.count, page_index(stacks.calls.items[i].caller));
    PUT_COLUMN(json, "line", stacks.calls.count, stacks.calls.items[i].line);
    json_end_object(json);
    put_lines(json, &stacks);
    put_names(json, &stacks);
    stacks_free(&stacks);
}
