// Looks at a program before it is started, for what decides whether and how it can be profiled.
#ifndef HEAPSIEVE_REPORT_RUN_EXECUTABLE_H
#define HEAPSIEVE_REPORT_RUN_EXECUTABLE_H

#include <stdbool.h>

// What cannot be read counts as an ordinary program.
struct executable {
    bool is_32_bit;
    bool is_static;
    bool uses_musl;        // as its loader
    bool uses_jemalloc;    // in a shared library: linked, needed by another, or preloaded
    const char *privilege; // how it gains rights that we lack, as in "is setuid", or NULL
    const char *sanitizer; // one that replaces malloc, as -fsanitize spells it, or NULL
};

// Call it while LD_PRELOAD is still the user's own.
struct executable executable_examine(const char *path);

#endif
