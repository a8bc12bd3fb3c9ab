#include "sampler/record/index.h"

enum { FIRST_BITS = 9 }; // one page

static size_t capacity_of(uintptr_t slots) {
    return slots ? hs_index_mask(slots) + 1 : 0;
}

static size_t bytes_of(uintptr_t slots) {
    return capacity_of(slots) * sizeof(struct hs_index_slot);
}

static void put(uintptr_t slots, struct hs_index_slot slot) {
    size_t mask = hs_index_mask(slots), i = slot.hash & mask;
    while (hs_index_start(slots)[i].record) i = (i + 1) & mask;
    hs_index_start(slots)[i] = slot;
}

__attribute__((noinline)) static bool grow(struct hs_index *index) {
    uintptr_t old = index->slots, bits = old ? (old & 63) + 1 : FIRST_BITS;
    if (index->budget->left_bytes < bytes_of(bits)) return false;
    void *memory = hs_map_touched(bytes_of(bits));
    if (!memory) return false;
    hs_budget_take(index->budget, bytes_of(bits) - bytes_of(old));
    uintptr_t slots = (uintptr_t)memory | bits;
    for (size_t i = 0; i < capacity_of(old); i++)
        if (hs_index_start(old)[i].record) put(slots, hs_index_start(old)[i]);
    HS_STORE(index->slots, slots, RELEASE);
    hs_unmap(hs_index_start(old), bytes_of(old));
    return true;
}

bool hs_index_make_room(struct hs_index *index) {
    return HS_LIKELY(index->entries < capacity_of(index->slots) / 8 * 5) || grow(index) ||
           index->entries < capacity_of(index->slots) / 8 * 7;
}

void hs_index_add(struct hs_index *index, uint32_t hash, hs_ref record) {
    index->entries++;
    put(index->slots, (struct hs_index_slot){hash, record});
}

void hs_index_release(struct hs_index *index) {
    hs_unmap(hs_index_start(index->slots), bytes_of(index->slots));
    index->slots = index->entries = 0;
}
