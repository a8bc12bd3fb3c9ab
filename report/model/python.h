// What the model knows of Python: whose code a frame is, and which native frames are only the
// interpreter at work. It goes by names alone, so a snapshot reads the same on any machine.
#ifndef HEAPSIEVE_REPORT_MODEL_PYTHON_H
#define HEAPSIEVE_REPORT_MODEL_PYTHON_H

#include "report/model/model.h"

// Where a file of Python or an extension lies.
enum python_home { HOME_ELSEWHERE, HOME_STANDARD_LIBRARY, HOME_SITE_PACKAGES };

enum python_home python_home_of(const char *path);

// The length of the start of a path that names its installed package, or else of the whole path.
size_t python_package_bytes(const char *path);

// Whether a file is python itself, libpython, or an extension of the standard library.
bool is_interpreter_file(const char *path);

// Whether a native frame is the interpreter's. Of a program that has it linked in, only some are.
bool is_interpreter_frame(const struct model *model, uint32_t frame);

// A Python function's name. Every file has a "<module>", so that is "<module>@app.py". The caller
// frees it.
char *python_label(const struct frame *frame);

bool has_python_frames(const struct model *model);

// A node for the model, whose frames have all been named.
struct node node_new(const struct model *model, uint32_t caller, uint32_t frame);

#endif
