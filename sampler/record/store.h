// The profile as the library holds it: a header and a growing run of records, in anonymous memory
// or in a shared mapping of the file. storage.h grows it and moves it between the two.
//
// A store to a file's page can wait for the disk, so only the holder of the lock writes to the
// profile. What others have to say is counted here, and the next holder copies it. A header stays
// mapped once it has been in use, so any thread may read its settings. Records move, and are known
// by reference. No reference or length is ever read back from the mapping, which other processes
// can write to.
#ifndef HEAPSIEVE_SAMPLER_RECORD_STORE_H
#define HEAPSIEVE_SAMPLER_RECORD_STORE_H

#include "sampler/format/layout.h"
#include "sampler/os/lock.h"

#include <string.h>

#define HS_WORDS(type) (sizeof(type) / HS_WORD_BYTES)

// The header's fields of the same names.
struct hs_losses {
    uint64_t dropped_samples;
    uint64_t missed_frees;
    uint64_t missed_mappings;
    uint64_t longest_wait_ns;
    uint32_t notices;
};

struct hs_store {
    struct hs_lock lock; // the recorder's
    uint64_t due_ns;     // from then on, whoever takes the lock has maintenance to do first
    struct hs_header *header;
    char *records; // from offset zero
    size_t used_bytes;
    size_t room_bytes;   // up to here, the records may be written to
    size_t margin_bytes; // the most that one change adds
    size_t python_bytes; // and on top of that for a Python stack; it only rises, without the lock
    size_t lead_bytes;
    size_t populate_at_bytes; // once so many are used, the next pages are to be faulted in
    size_t history_bytes;     // what the sites that have no history yet would add
    bool needs_histories;     // a change may come that touches many sites
    bool is_on_disk;          // as far as is known
    int growth_errno;         // why it could not grow, until that is tried again
    unsigned refusals_left;   // records to turn down before then
    struct hs_losses losses;
};

static inline struct hs_header *hs_store_header(const struct hs_store *store) {
    return HS_LOAD(store->header, ACQUIRE); // pairs with the move to another
}

// Has the next holder of the lock look for maintenance to do. Pairs with hs_recorder_unlock.
static inline void hs_store_request_maintenance(struct hs_store *store) {
    HS_STORE(store->due_ns, 0, SEQ_CST);
}

// These need no lock.
void hs_store_count(struct hs_store *store, uint64_t *loss);
void hs_store_add_notice(struct hs_store *store, uint32_t notice);
void hs_store_announce_losses(struct hs_store *store); // after any other change to them
void hs_store_publish_losses(struct hs_store *store);  // may wait for the disk

// Copies HS_HEADER_BYTES. The records that the copy counts are all there to be read afterwards.
void hs_store_copy_header(const struct hs_store *store, struct hs_header *to);

static inline void hs_store_notice(struct hs_store *store, uint32_t notice) {
    if ((HS_LOAD(store->losses.notices, RELAXED) & notice) != notice)
        hs_store_add_notice(store, notice);
}

// The rest need the lock.

// The size that leaves room for any one change.
static inline size_t hs_store_wanted_bytes(const struct hs_store *store) {
    return store->used_bytes + store->margin_bytes + HS_LOAD(store->python_bytes, RELAXED) +
           (HS_LOAD(store->needs_histories, RELAXED) ? store->history_bytes : 0);
}

static inline bool hs_store_should_populate(const struct hs_store *store) {
    return store->used_bytes >= store->populate_at_bytes;
}

static inline bool hs_store_must_grow(const struct hs_store *store) {
    return hs_store_wanted_bytes(store) > store->room_bytes && !store->growth_errno;
}

// A little earlier, one thread grows it while the others go on.
static inline bool hs_store_should_grow(const struct hs_store *store) {
    return hs_store_wanted_bytes(store) + store->lead_bytes > store->room_bytes &&
           !store->growth_errno;
}

// Returns a zeroed record to fill in and then commit, or NULL if there is no room. One site's
// worth is kept for a `last_resort`.
void *hs_store_reserve(struct hs_store *store, enum hs_kind kind, size_t bytes, bool last_resort);
hs_ref hs_store_commit(struct hs_store *store, size_t bytes);

// Reserves and commits an hs_text, or returns zero.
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

// The record, if the site is of that kind. A wrong kind does no harm: any site has an hs_site's
// room before the store's end.
static inline struct hs_exact_site *hs_store_exact_site(const struct hs_store *store, hs_ref site) {
    struct hs_record *record = hs_store_at(store, site);
    return record->kind == HS_KIND_EXACT_SITE ? hs_store_at(store, site) : NULL;
}

static inline hs_ref hs_store_site_end(const struct hs_store *store, hs_ref site) {
    return site + (hs_ref)(hs_store_exact_site(store, site) ? HS_WORDS(struct hs_exact_site)
                                                            : HS_WORDS(struct hs_site));
}

#endif
