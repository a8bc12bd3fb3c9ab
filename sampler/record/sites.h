// Turns a stack into its site, adding to the store the modules and frames that it lacks.
//
// Invariant: one module, one frame under one caller, and one stack on one thread name each have
// one record, though a stack may have a site of each kind. Callers hold the recorder's lock.
#ifndef HEAPSIEVE_SAMPLER_RECORD_SITES_H
#define HEAPSIEVE_SAMPLER_RECORD_SITES_H

#include "sampler/os/table.h"
#include "sampler/record/index.h"
#include "sampler/stack.h"

enum { HS_RECENT_SEGMENTS = 8, HS_RECENT_FRAMES = 128, HS_MOST_UNEXAMINED = 128 };
enum { HS_LENDERS = 3, HS_KEPT_ONE_IN = 4 };

// A frame in the tree. All zero is its root.
struct hs_branch {
    hs_ref frame;
    hs_ref end; // of its record
    hs_ref module;
};

// What the latest stacks were made of, which the next will mostly share.
struct hs_recent {
    struct hs_segment {
        uintptr_t start;
        size_t bytes;
        uintptr_t module_start;
        hs_ref module; // zero for the profiler's own
    } segments[HS_RECENT_SEGMENTS];
    uint32_t next_segment;
    uint32_t depth;
    uintptr_t addresses[HS_RECENT_FRAMES]; // outermost first
    struct hs_branch frames[HS_RECENT_FRAMES];
};

struct hs_sites {
    struct hs_store *store;
    hs_find_code *find_code;
    struct hs_budget budget; // for the records and their tables
    // Under `exact`, once that is spent, each of these lends what it has left, but for one
    // part in HS_KEPT_ONE_IN.
    struct hs_budget *lenders[HS_LENDERS];
    bool has_borrowed;
    bool has_been_exact;  // from then on, a frame may be an hs_callee
    struct hs_table code; // modules and Python functions, by the hash of what each says
    struct hs_index tree; // frames and sites
    uint32_t generation;
    hs_ref overflow;
    struct hs_recent recent; // of that generation
    size_t history_budget_bytes;
    // Modules without a build id, whose file's size and time are still to be found.
    uint32_t unexamined_count;
    hs_ref unexamined[HS_MOST_UNEXAMINED];
};

void hs_sites_open(struct hs_sites *sites, struct hs_store *store, hs_find_code *find_code,
                   size_t budget_bytes, size_t history_budget_bytes);

// Comes before the update that may find a stack with Python frames, and needs no lock. The store
// will then have room for its frames and their names.
void hs_sites_expect(struct hs_sites *sites, const struct hs_stack *stack);

// Never fails: a stack that finds no room gets the overflow site. While the setting is `exact`,
// any other gets an hs_exact_site.
hs_ref hs_sites_find(struct hs_sites *sites, const struct hs_stack *stack, hs_ref thread);

// The hs_site of the same stack, for a sample that is not exact. It never fails either.
hs_ref hs_sites_find_sampled(struct hs_sites *sites, const struct hs_exact_site *exact);

void hs_sites_release(struct hs_sites *sites);

// The record of the module that holds the address, or zero.
hs_ref hs_sites_module(struct hs_sites *sites, uintptr_t address);

// This alone is called without the recorder's lock, and under the file's. It may wait for a disk.
void hs_sites_examine_modules(struct hs_sites *sites, uint64_t *timeout_ns);

#endif
