// The cache that all threads share, from an address in code to the rule for leaving its frame.
// Nearly every frame needs only the stack pointer, the frame pointer and three small offsets.
//
// Readers take no lock. Invariant: the cache holds rules only of watched modules, and of one
// generation; a walk that ends in another generation than it began in must be repeated.
#ifndef HEAPSIEVE_UNWIND_CACHE_RULES_H
#define HEAPSIEVE_UNWIND_CACHE_RULES_H

#include "sampler/os/table.h"

enum hs_rule_kind {
    HS_RULE_NONE, // not in the cache
    HS_RULE_FROM_SP,
    HS_RULE_FROM_FP,
    HS_RULE_OUTERMOST,
    HS_RULE_GENERAL, // takes hs_step
    HS_RULE_NO_TABLES,
    HS_RULE_FIBER_ENTRY, // no call returns here: makecontext or its like put the address on a new
                         // stack
};

union hs_rule {
    struct {
        uint8_t kind;
        int8_t return_words; // from the CFA to the return address
        int16_t fp_words;    // from the CFA to the caller's frame pointer, or zero if unchanged
        int32_t cfa_bytes;   // from the register to the CFA
    };
    uint64_t word;
};

// The cache may take this much memory, once for all. Call it before the first walk.
void hs_rules_open(size_t budget_bytes);

// The slots to pass to hs_rules_find for one walk: the cache's, or none at all.
uintptr_t hs_rules_begin(uint32_t generation);
uintptr_t hs_rules_none(void);

static inline union hs_rule hs_rules_find(uintptr_t slots, uintptr_t pc) {
    return (union hs_rule){.word = hs_slots_get(slots, pc)};
}

// Works the rule out from the module's tables, and caches it if it can.
union hs_rule hs_rules_compute(uintptr_t pc);

void hs_rules_recover(void);
void hs_rules_after_fork(void);

#endif
