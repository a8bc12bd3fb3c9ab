// The profile as the library holds it: a header and a growing run of records, in anonymous memory
// at first and in a shared mapping of the file once attached. No descriptor stays open.
//
// The header never moves, so any thread may update its counters atomically. Records move when the
// store grows: they are touched under the ledger's lock, and known by reference. No reference or
// length is ever read back from the mapping, which other processes can write to.
#ifndef HEAPSIEVE_SAMPLER_STORE_H
#define HEAPSIEVE_SAMPLER_STORE_H

#include "sampler/file.h"
#include "sampler/layout.h"
#include "sampler/system.h"

#include <string.h>

#define HS_WORDS(type) (sizeof(type) / HS_WORD_BYTES)

struct hs_store {
    struct hs_header *header;
    char *records; // from offset zero
    size_t used_bytes;
    size_t mapped_bytes;
    size_t most_growth_bytes;
    unsigned refusals_left; // requests to turn down before trying to grow again
    bool attached;
    bool is_reserved;
    bool is_pinned; // another thread may be using the mappings, so attaching only writes a copy
    bool is_copied; // `file` is such a copy, and the store grows no more
    bool is_moving; // `records` and `mapped_bytes` may be out of date
    struct hs_file file;
};

// Starts an empty profile in memory.
bool hs_store_open(struct hs_store *store, size_t max_size_bytes);

// Moves the profile into a new file. Returns zero, or minus the error number.
int hs_store_attach(struct hs_store *store, const char *path);

// If the file has been deleted, writes it anew. Returns zero, or minus the error number.
int hs_store_restore(struct hs_store *store);

// For a forked child: puts blank memory where the parent's file was mapped.
void hs_store_disown(struct hs_store *store);

// For a forked child that is not in the middle of a sample: lets go of the parent's file, whatever
// another thread was doing at the fork. Only hs_store_open may follow.
void hs_store_abandon(struct hs_store *store);

// Grows the file ahead of need, by as much as it ever grows at once, unless it has half that room.
void hs_store_reserve(struct hs_store *store);

// Gives the disk back what was reserved and not used. The file keeps its length.
void hs_store_trim(struct hs_store *store);

// Returns a zeroed record to fill in and then publish, or NULL if the store cannot grow. Pointers
// to other records are void afterwards. One site's worth of room is kept for a `last_resort`.
void *hs_store_draft(struct hs_store *store, enum hs_kind kind, size_t bytes, bool last_resort);
hs_ref hs_store_publish(struct hs_store *store, size_t bytes);

// Drafts and publishes an hs_text, or returns zero.
hs_ref hs_store_text(struct hs_store *store, const char *text, size_t bytes);

static inline void *hs_store_at(const struct hs_store *store, hs_ref ref) {
    return store->records + (size_t)ref * HS_WORD_BYTES;
}

// Many records are added right after the one that they belong to. Those are found there, and need
// no place in a table. `place` is where that other record ends.
static inline bool hs_store_ends_at(const struct hs_store *store, hs_ref place) {
    return (size_t)place * HS_WORD_BYTES == store->used_bytes;
}

// Whether a record that begins with these bytes lies there. It is compared with, never believed.
static inline bool hs_store_holds(const struct hs_store *store, hs_ref place, const void *start,
                                  size_t bytes) {
    return (size_t)place * HS_WORD_BYTES + bytes <= store->used_bytes &&
           memcmp(hs_store_at(store, place), start, bytes) == 0;
}

static inline void hs_store_notice(struct hs_store *store, uint32_t notice) {
    if ((HS_LOAD(store->header->notices, RELAXED) & notice) != notice)
        __atomic_fetch_or(&store->header->notices, notice, __ATOMIC_RELAXED);
}

#endif
