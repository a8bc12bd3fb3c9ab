// All that is looked up in a process before any of its threads is stopped.
#ifndef HEAPSIEVE_REPORT_ATTACH_SURVEY_H
#define HEAPSIEVE_REPORT_ATTACH_SURVEY_H

#include "report/trace/inject.h"
#include "report/trace/inside.h"
#include "report/trace/memory.h"

enum { MOST_LOADER_LOCKS = 3 };

// Addresses in the process. Those that its glibc may lack are then zero.
struct glibc_entries {
    uint64_t dlopen, dlsym, dlerror, errno_location, trylock, unlock;
    uint64_t loader_locks[MOST_LOADER_LOCKS]; // dlopen's own is first
    int64_t dlerror_from_errno;               // where a thread keeps its pending message
};

struct survey {
    struct image image;
    struct live_memory live;
    struct code_map map;
    struct trampolines trampolines;
    struct glibc_entries entries;
    unsigned glibc_minor;
    bool has_library; // the attach library

    address_ranges glibc; // libc, and what older versions keep beside it
    struct address_range loader;
    address_ranges locking; // glibc's functions that may hold a lock that we need
    address_ranges forking;
    address_ranges waiting; // for a condition variable
    struct address_range start_main;
    struct address_range allocating_program; // the executable, if it defines malloc
    address_ranges program_malloc;           // and those of its functions
};

// Returns NULL, or why the process is refused. Close it whatever the result; it must not move.
char *survey_open(struct survey *survey, uint32_t pid);

// All zero may be closed.
void survey_close(struct survey *survey);

#endif
