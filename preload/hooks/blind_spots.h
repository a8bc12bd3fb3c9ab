// Finds memory that the host gets in ways we cannot see, so that its profile can say so.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_BLIND_SPOTS_H
#define HEAPSIEVE_PRELOAD_HOOKS_BLIND_SPOTS_H

#include "sampler/record/store.h"

// Examines the modules loaded at the start. Call it from the constructor, inside hs_enter_libc.
void hs_blind_spots_find(void);

// Puts what was found into a profile, under the recorder's lock.
void hs_blind_spots_record(struct hs_store *store);

// Whether this is one of the functions that libheapsieve-jemalloc.so adds.
bool hs_is_jemalloc_function(const char *name);

#endif
