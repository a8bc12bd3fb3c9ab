// Shares a process's resident memory out among its owners. It never asks the allocator, which
// could stall or deadlock the host: the allocator's memory is the regions that look like its own,
// or that hold a sampled block.
//
// Open the regions, add every recorded mapping, then every live sample, and finish.
#ifndef HEAPSIEVE_SAMPLER_PROC_BREAKDOWN_H
#define HEAPSIEVE_SAMPLER_PROC_BREAKDOWN_H

#include "sampler/format/layout.h"
#include "sampler/proc/regions.h"

// All zero, apart from the regions, is the start.
struct hs_breakdown_builder {
    struct hs_regions regions;
    uint64_t mapped_bytes;
    uint64_t own_mapping_bytes; // resident, of sampled blocks that have a mapping to themselves
    double unsampled_bytes;     // resident, of the like blocks that those stand for
    double absent_bytes;        // of all live blocks
    double absent_pooled_bytes; // of those in the allocator's regions
};

void hs_breakdown_add_mapping(struct hs_breakdown_builder *builder, uintptr_t start,
                              uint64_t bytes);

// The block stands for `count` of its kind.
void hs_breakdown_add_sample(struct hs_breakdown_builder *builder, uintptr_t address,
                             uint64_t bytes, double count);

// `own_bytes` is all that the library has mapped.
struct hs_breakdown hs_breakdown_finish(const struct hs_breakdown_builder *builder,
                                        uint64_t own_bytes);

#endif
