// What a scan of one process found. It refers to no image, holds none of the heap's contents, and
// is what a snapshot saves. Its strings are in its pool, and none has been made safe to print.
#ifndef HEAPSIEVE_REPORT_SCAN_FINDINGS_H
#define HEAPSIEVE_REPORT_SCAN_FINDINGS_H

#include "report/base/index.h"
#include "report/parse/profile.h"

enum root_kind { ROOT_GLOBAL, ROOT_STACK, ROOT_TLS, ROOT_MAPPING, ROOT_SHARED, ROOT_KINDS };

// A lost block is indirect if another lost block points to it; of a cycle, one is direct. A lost
// block that was suppressed, or that such a block leads to, is not counted as lost.
enum block_state { LOST_DIRECTLY, LOST_INDIRECTLY, SUPPRESSED, REACHABLE, BLOCK_STATES };

struct block_sum {
    uint64_t bytes;
    uint64_t count;
};

#define SHARED_WITH ", shared with "

// It retains what would be lost without it. One of kind ROOT_SHARED stands for what a root reaches
// first but does not retain. It has that root's place, and its name, then SHARED_WITH and another.
struct found_root {
    const char *name;
    const char *place; // its module's file name, or its thread; or NULL
    enum root_kind kind;
    struct block_sum retained;
};

// Blocks of one C++ type, or those of one size that have no type.
struct block_class {
    const char *type;    // or NULL
    uint64_t size_bytes; // zero with a type, and for the class of all the rest
    struct block_sum all;
    struct block_sum lost;
};

// The dominator tree in brief: like blocks under one holder are one holder, and so is a chain of
// them.
struct holder {
    uint32_t parent; // an earlier holder, or NONE for one directly under its root
    uint32_t root;
    const char *type;    // or NULL
    uint64_t size_bytes; // of each block, or zero if they differ
    uint32_t site;       // that most of its sampled bytes are from, as in found_site; or NONE
    struct block_sum own;
    uint64_t retained_bytes; // with all that is under it, whether listed or not
};

// A block on the way from a root, or several like blocks in a row.
struct path_step {
    const char *type; // or NULL
    uint64_t size_bytes;
    uint64_t offset_bytes; // in the root or block before, of the pointer that leads here
    uint64_t repeats;      // at least one
};

struct site_share {
    uint32_t root;
    double bytes;
};

// The weights of one site's live samples.
struct found_site {
    uint32_t site; // its number among the profile's sites
    struct hs_tally states[BLOCK_STATES];
    uint64_t seen_lost_bytes;          // of the lost samples themselves, unweighted
    double pinned_bytes;               // its share of the findings' pinned_bytes
    VECTOR(struct site_share) held_by; // largest first
    uint32_t path_root;                // NONE if nothing of it is reachable
    VECTOR(struct path_step) path;     // a shortest one, to a block of its largest holder
};

// All zero is empty.
struct findings {
    uint32_t pid;
    const char *command;
    const char *allocator;
    uint64_t paused_ns;
    bool has_every_block; // if not, the sums are estimates, what is lost is a lower bound, and no
                          // root is known
    bool has_requested_sizes;
    bool has_profile;
    bool may_miss_leaks;   // so no gate passes; a notice says why
    bool may_invent_leaks; // some memory that may hold pointers could not be read; likewise
    struct block_sum states[BLOCK_STATES];
    bool knows_free_memory;
    uint64_t free_bytes;
    uint64_t pinned_bytes; // free, on pages that are mostly free but that a live block keeps
    VECTOR(struct found_root) roots;    // those that retain anything or begin a path; largest first
    VECTOR(struct block_class) classes; // largest first
    VECTOR(struct holder) holders;
    VECTOR(struct found_site) sites; // by `site`
    VECTOR(const char *) notices;
    struct string_pool strings;
};

extern const char *const root_kind_names[ROOT_KINDS];

struct block_sum findings_lost(const struct findings *findings);

void findings_free(struct findings *findings);

#endif
