// Tells from a stopped thread's stack whether it may call dlopen and the library now.
#ifndef HEAPSIEVE_REPORT_ATTACH_MOMENT_H
#define HEAPSIEVE_REPORT_ATTACH_MOMENT_H

#include "report/attach/survey.h"

struct moment {
    const char *fault; // why not, to follow "thread 12"; or NULL
    bool is_certain;   // the whole stack was seen, which code without unwind tables prevents
};

struct moment moment_of(struct survey *survey, const struct traced_thread *thread);

#endif
