#include "report/model/naming.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/model/python.h"
#include "report/symbolize/demangle.h"

#include <stdlib.h>
#include <string.h>

uint32_t naming_module(struct naming *naming, const struct hs_module *record) {
    struct model *model = naming->model;
    build_id_text id;
    format_build_id(build_id_of(record), id);
    struct module module = {
        .path = intern(&model->strings, record->path[0] ? record->path : NULL),
        .build_id = intern(&model->strings, id[0] ? id : NULL),
        .start = record->start - record->bias,
        .end = record->end - record->bias,
        .is_interpreter = is_interpreter_file(record->path),
    };
    uint32_t number;
    if (INDEX_ADD(&naming->modules, &number, (uintptr_t)module.path, (uintptr_t)module.build_id,
                  record->file_bytes, record->file_mtime_ns, module.start)) {
        PUSH(model->modules, module);
        PUSH(naming->symbolizers, (struct symbolizer){0});
    }
    return number;
}

static const char *function_of(struct naming *naming, const char *symbol) {
    uint32_t number;
    if (!symbol) return NULL;
    if (INDEX_ADD(&naming->symbols, &number, (uintptr_t)symbol)) {
        char *name = function_name(symbol);
        PUSH(naming->symbol_functions, intern(&naming->model->strings, name));
        free(name);
    }
    return naming->symbol_functions.items[number];
}

// Some versions of libdw have already put a relative directory in front.
static const char *file_of(struct string_pool *strings, const struct source_line *line) {
    if (!line->file || line->file[0] == '/' || !line->directory || line->directory[0] != '/')
        return intern(strings, line->file);
    char *path = text_format("%s/%s", line->directory, line->file);
    const char *file = intern(strings, path);
    free(path);
    return file;
}

// Frames with the same names are one, even in different builds. Unnamed ones go by address.
uint32_t naming_add_frame(struct naming *naming, const struct frame *frame, bool is_innermost) {
    struct model *model = naming->model;
    uint64_t module =
        frame->function ? (uintptr_t)model->modules.items[frame->module].path : frame->module;
    uint32_t number;
    if (INDEX_ADD(&naming->frames, &number, module,
                  frame->function ? (uintptr_t)frame->function : frame->address,
                  (uintptr_t)frame->file, (uint64_t)frame->line << 32 | frame->inlined_into,
                  is_innermost))
        PUSH(model->frames, *frame);
    if (!frame->is_python && frame->function &&
        !strcmp(frame->function, "_PyEval_EvalFrameDefault"))
        model->modules.items[frame->module].runs_python = true;
    return number;
}

uint32_t naming_python_frame(struct naming *naming, struct profile_python_function function,
                             uint32_t line) {
    struct model *model = naming->model;
    const char *file = *function.file ? function.file : "<unknown>";
    struct module module = {.path =
                                intern_bytes(&model->strings, file, python_package_bytes(file))};
    struct frame frame = {.function =
                              intern(&model->strings, *function.name ? function.name : "<unknown>"),
                          .file = intern(&model->strings, file),
                          .line = line,
                          .inlined_into = NONE,
                          .is_python = true};
    // No native module has this key: its second part would be a string's address.
    if (INDEX_ADD(&naming->modules, &frame.module, (uintptr_t)module.path, UINT64_MAX, 0, 0, 0)) {
        PUSH(model->modules, module);
        PUSH(naming->symbolizers, (struct symbolizer){0});
    }
    return naming_add_frame(naming, &frame, true);
}

static uint32_t look_up(struct naming *naming, uint32_t module, uint64_t address) {
    struct string_pool *strings = &naming->model->strings;
    symbolizer_find(&naming->symbolizers.items[module], address, &naming->lines);
    naming->model->modules.items[module].lines_problem =
        naming->symbolizers.items[module].lines_problem;
    uint32_t outer = NONE;
    for (size_t i = naming->lines.count; i--;) {
        const struct source_line *line = &naming->lines.items[i];
        const char *symbol = intern(strings, line->symbol);
        struct frame frame = {
            .function = function_of(naming, symbol),
            .symbol = symbol,
            .file = file_of(strings, line),
            .line = line->line,
            .inlined_into = outer,
            .module = module,
            .address = address,
        };
        outer = naming_add_frame(naming, &frame, i == 0);
    }
    return outer;
}

static const struct symbolizer *open_module(struct naming *naming, uint32_t module,
                                            const struct hs_module *record) {
    struct symbolizer *symbolizer = &naming->symbolizers.items[module];
    progress_show("reading the symbols of", record->path);
    if (!symbolizer->is_open) symbolizer_open(symbolizer, record, &naming->search);
    return symbolizer;
}

enum symbol_quality naming_quality(struct naming *naming, uint32_t module,
                                   const struct hs_module *record) {
    return open_module(naming, module, record)->quality;
}

uint32_t naming_frame(struct naming *naming, uint32_t module, const struct hs_module *record,
                      uint32_t offset) {
    uint32_t number;
    if (INDEX_ADD(&naming->addresses, &number, (uint64_t)module << 32 | offset)) {
        open_module(naming, module, record);
        uint32_t frame = look_up(naming, module, record->start - record->bias + offset);
        PUSH(naming->address_frames, frame);
    }
    return naming->address_frames.items[number];
}

void naming_free(struct naming *naming) {
    progress_end();
    for (size_t i = 0; i < naming->symbolizers.count; i++)
        symbolizer_close(&naming->symbolizers.items[i]);
    free(naming->symbolizers.items);
    free(naming->address_frames.items);
    free((void *)naming->symbol_functions.items);
    free(naming->lines.items);
    index_free(&naming->modules);
    index_free(&naming->addresses);
    index_free(&naming->symbols);
    index_free(&naming->frames);
}
