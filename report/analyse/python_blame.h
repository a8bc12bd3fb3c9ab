// Whose code to blame in a stack that has Python's frames. Each frame has a rank, and the blame
// goes to the innermost of the highest. So it passes over libraries when the user's own code called
// them, and an application that is all in site-packages still gets its own lines.
#ifndef HEAPSIEVE_REPORT_ANALYSE_PYTHON_BLAME_H
#define HEAPSIEVE_REPORT_ANALYSE_PYTHON_BLAME_H

#include "report/model/model.h"

enum python_rank {
    RANK_UNASKED,
    RANK_NATIVE_LIBRARY, // the interpreter, the system's libraries and installed extensions
    RANK_STANDARD,       // the standard library, generated code and launchers such as bin/gunicorn
    RANK_KNOWN_LIBRARY,  // numpy, pandas and their like
    RANK_INSTALLED,      // any other package, which may be the application
    RANK_USERS,
};

enum python_rank python_rank_of(const struct model *model, uint32_t frame);

// Whether a Python frame only imports or starts other code, and so says nothing in a call path.
bool is_python_machinery(const struct frame *frame);

// Whether a pattern of --alloc-fn names a Python frame's file, or its function without the class.
bool python_frame_matches(const struct frame *frame, const char *pattern);

// What the blamed Python line of a node's stack called, other than machinery and the interpreter,
// as in "read_csv (pandas)". NULL if there is nothing to say. The caller frees it.
char *python_callee(const struct model *model, uint32_t node, struct walk blamed);

#endif
