#include "sampler/live.h"

#include "sampler/filter.h"

enum { FIRST_CAPACITY = 256 };

__attribute__((noinline)) static bool grow(struct hs_live *live) {
    uint32_t capacity = live->capacity ? live->capacity * 2 : FIRST_CAPACITY;
    if (!capacity) return false;
    struct hs_block *blocks =
        hs_grow(live->blocks, live->capacity * sizeof *blocks, capacity * sizeof *blocks);
    if (!blocks) return false;
    live->blocks = blocks;
    live->capacity = capacity;
    live->index.shared = true;
    return true;
}

uint32_t hs_live_create(struct hs_live *live) {
    uint32_t number = live->first_unused;
    if (!number && live->highest == live->capacity && !grow(live)) return 0;
    if (!hs_table_make_room(&live->index)) return 0;
    if (!number) return ++live->highest;
    live->first_unused = hs_live_block(live, number)->next_unused;
    return number;
}

void hs_live_delete(struct hs_live *live, uint32_t number) {
    hs_live_block(live, number)->site = 0;
    hs_live_block(live, number)->next_unused = live->first_unused;
    live->first_unused = number;
}

bool hs_live_index(struct hs_live *live, uint32_t number, uintptr_t address) {
    if (!hs_table_put(&live->index, address, number)) return false;
    hs_live_block(live, number)->address = address;
    hs_filter_add(address);
    return true;
}

uint32_t hs_live_unindex(struct hs_live *live, uintptr_t address) {
    // A sequence lock, paired with hs_live_may_hold. The table's release stores keep the first
    // increment ahead of the moves.
    HS_STORE(live->removals, live->removals + 1, RELAXED);
    uint32_t number = (uint32_t)hs_table_remove(&live->index, address);
    HS_STORE(live->removals, live->removals + 1, RELEASE);
    if (!number) return 0;
    hs_live_block(live, number)->address = 0;
    hs_filter_remove(address);
    return number;
}

bool hs_live_may_hold(const struct hs_live *live, uintptr_t address) {
    uint32_t removals = HS_LOAD(live->removals, ACQUIRE);
    return removals % 2 || hs_table_get(&live->index, address) ||
           HS_LOAD(live->removals, ACQUIRE) != removals;
}

void hs_live_release(struct hs_live *live) {
    hs_table_release(&live->index);
    hs_unmap(live->blocks, live->capacity * sizeof *live->blocks);
    *live = (struct hs_live){0};
}
