// Gives the store its room and its file, and keeps them fit for use.
//
// Invariant: whatever may wait for a disk is done under the file's lock alone, with signals
// blocked. The recorder's lock is taken only to point the store at memory that is ready. The
// records move, and `mapped_bytes` changes, only under both. No descriptor stays open.
#ifndef HEAPSIEVE_SAMPLER_RECORD_STORAGE_H
#define HEAPSIEVE_SAMPLER_RECORD_STORAGE_H

#include "sampler/record/file.h"
#include "sampler/record/store.h"

enum hs_store_location {
    HS_IN_MEMORY,
    HS_IN_FILE,
    HS_BESIDE_FILE, // in memory, while a file holds an older state
};

struct hs_storage {
    struct hs_lock lock; // the file's
    struct hs_store *store;
    enum hs_store_location place;
    enum hs_medium medium;
    bool wants_file;
    bool is_reserved;
    bool is_discarded;
    bool was_full;  // the file was left for that reason
    bool is_moving; // the store's `records` and `mapped_bytes` may be out of date
    size_t mapped_bytes;
    size_t file_bytes; // if more than is mapped, else zero
    size_t most_growth_bytes;
    uint64_t
        check_due_ns; // where space matters, no thread touches the file from then until the check
    uint64_t search_due_ns;
    struct hs_header *memory_header;
    struct hs_header *file_header;
    const char *pattern; // of the file's name
    struct hs_file file;
};

// Starts an empty store in memory. Both must be all zero, apart from `file`.
bool hs_storage_open(struct hs_storage *storage, struct hs_store *store,
                     const struct hs_settings *settings);

// These bracket the next six. The caller does not hold the recorder's lock. The second returns
// whether others had given up on this thread.
bool hs_storage_lock(struct hs_storage *storage, uint64_t *timeout_ns, uint64_t *signals);
bool hs_storage_unlock(struct hs_storage *storage, uint64_t signals);

// Moves a store that is in memory into a new file, at a path from hs_output_path. Returns zero, or
// minus the error number.
int hs_storage_create(struct hs_storage *storage, const char *path, uint64_t *timeout_ns);

// Creates the file if `wants_file` is set, checks it if that is due, and grows the store if it
// must. A loss that the profile cannot tell of is told on standard error.
void hs_storage_maintain(struct hs_storage *storage, uint64_t *timeout_ns);

// What the program is about to take away, each with those before it.
enum hs_loss_of_access {
    HS_LOSES_FILE,    // opening it
    HS_LOSES_MAPPING, // mapping more of it
    HS_LOSES_BLOCKS,  // hs_try_writing, which gives a page its block on the disk
};

// Lengthens the file ahead of need, by as much as it ever grows at once, unless it has half that
// room. It takes address space and blocks now only if they cannot be had later.
void hs_storage_preallocate(struct hs_storage *storage, enum hs_loss_of_access loss,
                            uint64_t *timeout_ns);

// Gives back the blocks that were preallocated and not used, if they can be had again, and likewise
// their address space if asked to.
void hs_storage_trim(struct hs_storage *storage, bool unmaps, uint64_t *timeout_ns);

// Brings the file up to date as the process ends, even if the recorder's lock cannot be had.
void hs_storage_finish(struct hs_storage *storage, uint64_t *timeout_ns);

// In place of that: deletes the file, if there is one. Returns false if it cannot. Unless this
// `is_final`, the file is written anew as after any deletion.
bool hs_storage_discard(struct hs_storage *storage, bool is_final);

// For a forked child: puts blank memory where the parent's file was mapped, and keeps the settings.
void hs_storage_disown(struct hs_storage *storage);

// For a forked child that is not in the middle of a sample: lets go of the parent's file, whatever
// another thread was doing at the fork.
void hs_storage_abandon(struct hs_storage *storage);

#endif
