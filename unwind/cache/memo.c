#include "unwind/cache/memo.h"

#include "unwind/elf/modules.h"

// Many stacks may start from one frame. Past this many, a walk is quicker than trying them.
enum { MOST_TRIES = 6, FIRST_WORD = sizeof(struct hs_memo) / sizeof(uintptr_t) };

struct entry {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp; // zero if the stack does not depend on it
    uint32_t number;
    uint16_t next;
    uint16_t word_count;
    // Innermost first, since stacks mostly differ there, and ending in one that always differs.
    struct hs_stack_word words[];
};

static struct entry *entry_at(struct hs_memo *memo, size_t offset) {
    return (struct entry *)((uintptr_t *)memo + offset);
}

static uint16_t *chain_of(struct hs_memo *memo, uintptr_t pc, uintptr_t sp) {
    return &memo->chains[(pc ^ sp << 16) * UINT64_C(0x9e3779b97f4a7c15) >>
                         (64 - HS_MEMO_CHAIN_BITS)];
}

uint32_t hs_memo_get(struct hs_memo *memo, const struct hs_caller *caller) {
    if (HS_UNLIKELY(memo->generation != hs_modules_generation())) return 0;
    uintptr_t pc = hs_plain_address(caller->record->return_address) - 1;
    uint16_t offset = *chain_of(memo, pc, caller->sp);
    for (int tries = 0; offset && tries < MOST_TRIES; tries++) {
        const struct entry *entry = entry_at(memo, offset);
        if (entry->pc == pc && entry->sp == caller->sp &&
            (!entry->fp || entry->fp == caller->record->fp) &&
            hs_first_changed_word(entry->words) == entry->words + entry->word_count)
            return entry->number;
        offset = entry->next;
    }
    return 0;
}

__attribute__((noinline)) void hs_memo_put(struct hs_memo *memo, const struct hs_last_walk *last,
                                           uint32_t number) {
    if (!last->depth) return;
    const struct hs_cached_frame *frame = &last->cached[last->depth - 1];
    size_t size_words = (sizeof(struct entry) + (frame->words + 1) * sizeof(struct hs_stack_word)) /
                        sizeof(uintptr_t);
    if (memo->generation != last->generation ||
        FIRST_WORD + memo->used_words + size_words > HS_MEMO_BYTES / sizeof(uintptr_t)) {
        hs_memo_clear(memo);
        memo->generation = last->generation;
    }
    uintptr_t pc = last->frames[last->depth - 1];
    uint16_t *chain = chain_of(memo, pc, frame->sp),
             offset = (uint16_t)(FIRST_WORD + memo->used_words);
    struct entry *entry = entry_at(memo, offset);
    *entry = (struct entry){pc,     frame->sp, frame->needs_fp ? frame->fp : 0,
                            number, *chain,    (uint16_t)frame->words};
    for (uint32_t i = 0; i < frame->words; i++) entry->words[i] = last->words[frame->words - 1 - i];
    entry->words[frame->words] = last->words[frame->words];
    memo->used_words += (uint32_t)size_words;
    *chain = offset;
}

uint64_t hs_memo_hash(const struct hs_stack *stack) {
    return hs_hash_bytes(hs_hash(0, stack->generation, stack->end), stack->frames,
                         stack->depth * sizeof *stack->frames) |
           1;
}

uint32_t hs_memo_get_hashed(const struct hs_memo *memo, uint64_t hash) {
    const struct hs_memo_hashed *slot = &memo->hashed[hash >> (64 - HS_MEMO_HASH_BITS)];
    return slot->hash == hash ? slot->number : 0;
}

void hs_memo_put_hashed(struct hs_memo *memo, uint64_t hash, uint32_t number) {
    memo->has_hashes = true;
    memo->hashed[hash >> (64 - HS_MEMO_HASH_BITS)] = (struct hs_memo_hashed){hash, number};
}

void hs_memo_clear(struct hs_memo *memo) {
    if (memo->used_words || memo->has_hashes) *memo = (struct hs_memo){0};
}

_Static_assert(sizeof(struct hs_memo) + sizeof(struct entry) +
                       2 * HS_MAX_DEPTH * sizeof(struct hs_stack_word) <=
                   HS_MEMO_BYTES,
               "the deepest stack must fit in an empty memo");
