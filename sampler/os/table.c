#include "sampler/os/table.h"

#include <string.h>
#include <sys/mman.h>

enum { FIRST_SHIFT = 64 - 8 }; // 256 slots: one page

static size_t capacity_of(uintptr_t slots) {
    return slots ? hs_slots_mask(slots) + 1 : 0;
}

static size_t bytes_of(uintptr_t slots) {
    return capacity_of(slots) * sizeof(struct hs_slot);
}

// The slot that holds the key, or the empty one where it belongs.
static size_t place_of(uintptr_t slots, uint64_t key) {
    const struct hs_slot *slot = hs_slots_start(slots);
    size_t i = hs_slots_home(slots, key);
    while (slot[i].key && slot[i].key != key) i = (i + 1) & hs_slots_mask(slots);
    return i;
}

__attribute__((noinline)) static bool grow(struct hs_table *table) {
    uintptr_t old = table->slots, shift = old ? (old & 63) - 1 : FIRST_SHIFT;
    if (table->budget && table->budget->left_bytes < bytes_of(shift)) return false;
    void *memory = hs_map_touched(bytes_of(shift));
    if (!memory) return false;
    hs_budget_take(table->budget, bytes_of(shift) - bytes_of(old));
    uintptr_t slots = (uintptr_t)memory | shift;
    struct hs_slot *from = hs_slots_start(old), *to = memory;
    for (size_t i = 0; i < capacity_of(old); i++)
        if (from[i].key) to[place_of(slots, from[i].key)] = from[i];
    HS_STORE(table->slots, slots, RELEASE); // pairs with hs_table_get
    if (old && table->shared)
        HS_SYSCALL(madvise, from, bytes_of(old), MADV_DONTNEED);
    else
        hs_unmap(from, bytes_of(old));
    return true;
}

bool hs_table_make_room(struct hs_table *table) {
    return HS_LIKELY(table->entries < capacity_of(table->slots) / 2) || grow(table) ||
           table->entries < capacity_of(table->slots) / 8 * 7;
}

bool hs_table_put(struct hs_table *table, uint64_t key, uint64_t value) {
    if (!hs_table_make_room(table)) return false;
    struct hs_slot *slot = hs_slots_start(table->slots) + place_of(table->slots, key);
    table->entries += !slot->key;
    HS_STORE(slot->value, value, RELAXED);
    HS_STORE(slot->key, key, RELEASE); // pairs with hs_slots_get
    return true;
}

void hs_table_clear(struct hs_table *table) {
    struct hs_slot *slot = hs_slots_start(table->slots);
    for (size_t i = 0; i < capacity_of(table->slots); i++) HS_STORE(slot[i].key, 0, RELAXED);
    table->entries = 0;
}

void hs_table_release(struct hs_table *table) {
    hs_unmap(hs_slots_start(table->slots), bytes_of(table->slots));
    table->slots = table->entries = 0;
}

static uint64_t word_at(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

uint64_t hs_hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    const uint8_t *at = data, *end = at + bytes;
    for (; end - at > 16; at += 16) hash = hs_hash(hash, word_at(at), word_at(at + 8));
    // The last words may overlap what came before.
    uint64_t last = bytes >= 8 ? word_at(end - 8) : 0;
    for (size_t i = 0; bytes < 8 && i < bytes; i++) last = last << 8 | at[i];
    return hs_hash(hs_hash(hash, end - at > 8 ? word_at(at) : 0, last), bytes, 0);
}
