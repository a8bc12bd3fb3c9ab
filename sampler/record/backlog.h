// Changes to the recorder that could not wait for its lock, in the order in which they happened.
//
// Any thread or signal handler may add to it, and none waits for another. The holder of the
// recorder's lock replays it before making a change of its own. An allocation is added before the
// host has the block, and a free before the allocator has it back, so the two never change places.
#ifndef HEAPSIEVE_SAMPLER_RECORD_BACKLOG_H
#define HEAPSIEVE_SAMPLER_RECORD_BACKLOG_H

#include "sampler/os/compiler.h"
#include "sampler/stack.h"

// Makes one change, under the recorder's lock.
typedef void hs_change(void *data);

struct hs_deferred {
    struct hs_deferred *next;
    hs_change *change;
    uint64_t data[];
};

enum { HS_BACKLOG_CHUNKS = 20, HS_FREED_LEVELS = 8, HS_BACKLOG_OFFSET_BITS = 36 };

// All zero is empty.
struct hs_backlog {
    // The bytes in use, and above them the number of entries. The memory is reused once that is 0.
    uint64_t usage;
    size_t limit_bytes;
    uint64_t half_full_since_ns;
    struct hs_deferred *newest; // and from there backwards
    struct hs_deferred *oldest; // and from there forwards; under the recorder's lock
    const struct hs_saved_code *codes;
    void *chunks[HS_BACKLOG_CHUNKS]; // each twice the size of the last
    void *freed[HS_FREED_LEVELS];    // the addresses whose latest entry is a free
};

// Counts an entry from its creation until it has been replayed. Pairs with hs_backlog_retire.
static inline uint32_t hs_backlog_entries(const struct hs_backlog *backlog) {
    return (uint32_t)(HS_LOAD(backlog->usage, ACQUIRE) >> HS_BACKLOG_OFFSET_BITS);
}

// Whether an entry that may be dropped should be made. When the backlog is half full, this also
// sleeps for a moment, in case the lock's holder only lacks a processor.
bool hs_backlog_has_room(struct hs_backlog *backlog);

// Makes an entry with a copy of the data, or returns NULL for want of memory. It must be pushed.
struct hs_deferred *hs_backlog_create(struct hs_backlog *backlog, hs_change *change,
                                      const void *data, size_t bytes);

// Returns a copy, for an entry that is not pushed yet, of the caller's own stack and of what is
// known of its modules and Python functions, which may be gone before the replay. Without memory,
// that is a stack for the overflow site.
const struct hs_stack *hs_backlog_save_stack(struct hs_backlog *backlog,
                                             const struct hs_stack *stack, hs_find_code *find_code);

void hs_backlog_push(struct hs_backlog *backlog, struct hs_deferred *entry);

// A free is never dropped. What bounds them is that an address which is freed again and again, with
// no sample in between, needs only the first entry. So the first of these returns false if the
// address is there already. The second is for its next sample, and for the replay of its free.
bool hs_backlog_add_freed(struct hs_backlog *backlog, uintptr_t address);
void hs_backlog_remove_freed(struct hs_backlog *backlog, uintptr_t address);

// Under the recorder's lock: takes the oldest entry, if any, and is done with it.
struct hs_deferred *hs_backlog_pop(struct hs_backlog *backlog);
void hs_backlog_retire(struct hs_backlog *backlog);

// For a forked child.
void hs_backlog_release(struct hs_backlog *backlog);

#endif
