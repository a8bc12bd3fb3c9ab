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
    uint16_t witness_count;
    // Innermost first, since stacks mostly differ there, and ending in one that never holds.
    struct hs_witness witnesses[];
};

static struct entry *entry_at(struct hs_memo *memo, size_t word) {
    return (struct entry *)((uintptr_t *)memo + word);
}

static uint16_t *chain_of(struct hs_memo *memo, uintptr_t pc, uintptr_t sp) {
    return &memo->chains[(pc ^ sp << 16) * UINT64_C(0x9e3779b97f4a7c15) >>
                         (64 - HS_MEMO_CHAIN_BITS)];
}

uint32_t hs_memo_recall(struct hs_memo *memo, const struct hs_caller *caller) {
    if (HS_UNLIKELY(memo->generation != hs_modules_generation())) return 0;
    uintptr_t pc = hs_plain_address(caller->record->return_address) - 1;
    uint16_t word = *chain_of(memo, pc, caller->sp);
    for (int tries = 0; word && tries < MOST_TRIES; tries++) {
        const struct entry *entry = entry_at(memo, word);
        if (entry->pc == pc && entry->sp == caller->sp &&
            (!entry->fp || entry->fp == caller->record->fp) &&
            hs_first_doubter(entry->witnesses) == entry->witnesses + entry->witness_count)
            return entry->number;
        word = entry->next;
    }
    return 0;
}

__attribute__((noinline)) void hs_memo_keep(struct hs_memo *memo, const struct hs_trail *trail,
                                            uint32_t number) {
    if (!trail->depth) return;
    const struct hs_mark *mark = &trail->marks[trail->depth - 1];
    size_t words = (sizeof(struct entry) + (mark->witnesses + 1) * sizeof(struct hs_witness)) /
                   sizeof(uintptr_t);
    if (memo->generation != trail->generation ||
        FIRST_WORD + memo->used_words + words > HS_MEMO_BYTES / sizeof(uintptr_t)) {
        hs_memo_clear(memo);
        memo->generation = trail->generation;
    }
    uintptr_t pc = trail->frames[trail->depth - 1];
    uint16_t *chain = chain_of(memo, pc, mark->sp),
             word = (uint16_t)(FIRST_WORD + memo->used_words);
    struct entry *entry = entry_at(memo, word);
    *entry = (struct entry){pc,     mark->sp, mark->needs_fp ? mark->fp : 0,
                            number, *chain,   (uint16_t)mark->witnesses};
    for (uint32_t i = 0; i < mark->witnesses; i++)
        entry->witnesses[i] = trail->witnesses[mark->witnesses - 1 - i];
    entry->witnesses[mark->witnesses] = trail->witnesses[mark->witnesses];
    memo->used_words += (uint32_t)words;
    *chain = word;
}

void hs_memo_clear(struct hs_memo *memo) {
    if (memo->used_words) *memo = (struct hs_memo){0};
}

_Static_assert(sizeof(struct hs_memo) + sizeof(struct entry) +
                       2 * HS_MAX_DEPTH * sizeof(struct hs_witness) <=
                   HS_MEMO_BYTES,
               "the deepest stack must fit in an empty memo");
