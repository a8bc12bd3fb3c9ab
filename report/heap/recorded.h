// What a profile's live samples tell of the bounds of blocks.
#ifndef HEAPSIEVE_REPORT_HEAP_RECORDED_H
#define HEAPSIEVE_REPORT_HEAP_RECORDED_H

#include "report/heap/allocator.h"
#include "report/parse/profile.h"

// Why some of its live samples may have been freed, with the remedy, as a sentence without its full
// stop; or NULL.
const char *why_samples_are_stale(const struct profile *profile);

// Why they are not all of the live blocks, likewise.
const char *why_samples_are_partial(const struct profile *profile);

// Makes the samples the blocks of an empty heap. With `keeps_slack`, a block reaches to the last
// pointer that may lie in the part of it that was not asked for.
void take_samples_as_blocks(const struct image *image, const struct profile *profile,
                            enum allocator_kind kind, bool keeps_slack, struct heap *heap);

// Finds the allocators_blocks among them. tcmalloc, for one, calls its own operator new.
void find_allocators_blocks(const struct profile *profile, const struct loaded_module *allocator,
                            struct heap *heap);

// Cuts each block that has a sample to the size that was asked for, likewise.
void trim_to_samples(const struct image *image, const struct profile *profile, bool keeps_slack,
                     struct heap *heap);

#endif
