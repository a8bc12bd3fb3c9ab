// Tells from a stopped thread's stack whether it is inside an allocator or the library.
#ifndef HEAPSIEVE_REPORT_TRACE_INSIDE_H
#define HEAPSIEVE_REPORT_TRACE_INSIDE_H

#include "report/image/stack.h"
#include "report/trace/thread.h"

enum place { OUTSIDE, IN_OTHER_ALLOCATOR, IN_LIBRARY, IN_GLIBC_MALLOC };

struct code_map {
    loaded_modules modules;
    struct stack_walker *walker;
    struct address_range glibc_malloc;
    address_ranges allocators; // other modules that define malloc
    address_ranges library;
    address_ranges system; // what those call: the C library, the loader and the like
};

// The image must outlive the map, which must not move.
void code_map_open(struct code_map *map, const struct image *image);

// All zero may be closed.
void code_map_close(struct code_map *map);

enum place place_of(struct code_map *map, const struct traced_thread *thread);

bool range_holds(struct address_range range, uint64_t address);
bool any_holds(const address_ranges *ranges, uint64_t address);

#endif
