// Finds memory that the host gets in ways we cannot see, so that its profile can say so.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_BLIND_SPOTS_H
#define HEAPSIEVE_PRELOAD_HOOKS_BLIND_SPOTS_H

#include <stdbool.h>

// Examines the modules loaded at the start, for hs_process. Call it from the constructor, inside
// hs_enter_libc.
void hs_blind_spots_find(void);

// Whether this is one of the functions that libheapsieve-jemalloc.so adds.
bool hs_is_jemalloc_function(const char *name);

#endif
