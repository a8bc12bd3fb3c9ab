// Turns the modules and addresses of profiles into the model's modules and frames. Each file is
// opened once and each address looked up once, however many profiles hold it.
#ifndef HEAPSIEVE_REPORT_MODEL_NAMING_H
#define HEAPSIEVE_REPORT_MODEL_NAMING_H

#include "report/model/model.h"

// All zero but for `model` and the search's directories to begin with.
struct naming {
    struct model *model;
    struct search search;
    struct index modules;
    VECTOR(struct symbolizer) symbolizers; // beside model->modules
    struct index addresses;
    VECTOR(uint32_t) address_frames;
    struct index symbols;
    VECTOR(const char *) symbol_functions;
    struct index frames;
    source_lines lines;
};

// The model's module for a profile's.
uint32_t naming_module(struct naming *naming, const struct hs_module *record);

// The innermost frame at an offset from the start of a module, which is `record` in its profile.
uint32_t naming_frame(struct naming *naming, uint32_t module, const struct hs_module *record,
                      uint32_t offset);

// The frame for a line of a Python function.
uint32_t naming_python_frame(struct naming *naming, struct profile_python_function function,
                             uint32_t line);

// How much the module's files tell.
enum symbol_quality naming_quality(struct naming *naming, uint32_t module,
                                   const struct hs_module *record);

// The model's frame for one that was named elsewhere. Its strings must be the model's.
uint32_t naming_add_frame(struct naming *naming, const struct frame *frame, bool is_innermost);

void naming_free(struct naming *naming);

#endif
