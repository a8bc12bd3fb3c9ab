#include "sampler/record/attachments.h"

static uint32_t create(struct hs_notes *notes) {
    uint32_t number = notes->first_unused;
    if (number) {
        notes->first_unused = notes->all[number].next;
        return number;
    }
    if (notes->highest == UINT32_MAX) return 0;
    if (((size_t)notes->highest + 2) * sizeof *notes->all > notes->mapped_bytes) {
        size_t bytes = notes->all ? 2 * notes->mapped_bytes : HS_PAGE_BYTES;
        uint64_t signals = hs_block_signals(); // a handler may jump, and must not leave `all` void
        struct hs_note *all = hs_grow(notes->all, notes->mapped_bytes, bytes);
        if (all) notes->all = all, notes->mapped_bytes = bytes;
        hs_restore_signals(signals);
        if (!all) return 0;
    }
    return ++notes->highest;
}

static void push(struct hs_notes *notes, uint32_t *chain, uint32_t number) {
    notes->all[number].next = *chain;
    HS_STORE(*chain, number, RELEASE);
}

static uint32_t pop(struct hs_notes *notes, uint32_t *chain) {
    uint32_t number = *chain;
    *chain = notes->all[number].next;
    return number;
}

bool hs_notes_attach(struct hs_notes *notes, uint32_t *chain, struct hs_note note) {
    uint32_t number = create(notes);
    if (!number) return false;
    notes->all[number] = note;
    push(notes, chain, number);
    return true;
}

uint32_t *hs_notes_find(struct hs_notes *notes, uint32_t *chain, uint32_t owner) {
    while (*chain && notes->all[*chain].owner != owner) chain = &notes->all[*chain].next;
    return chain;
}

static void queue_if_ready(struct hs_notes *notes, uint32_t number) {
    if (notes->all[number].fate != HS_FATE_LIVE && !notes->all[number].pins)
        push(notes, &notes->first_retired, number);
}

void hs_notes_retire(struct hs_notes *notes, uint32_t *link, enum hs_fate fate) {
    uint32_t number = pop(notes, link);
    notes->all[number].fate = fate;
    queue_if_ready(notes, number);
}

void hs_notes_retire_all(struct hs_notes *notes, uint32_t *chain, enum hs_fate fate) {
    while (*chain) hs_notes_retire(notes, chain, fate);
}

void hs_notes_pin(struct hs_notes *notes, uint32_t number) {
    notes->all[number].pins++;
}

void hs_notes_unpin(struct hs_notes *notes, uint32_t number) {
    notes->all[number].pins--;
    queue_if_ready(notes, number);
}

bool hs_notes_take(struct hs_notes *notes, struct hs_note *note) {
    if (!notes->first_retired) return false;
    uint32_t number = pop(notes, &notes->first_retired);
    *note = notes->all[number];
    push(notes, &notes->first_unused, number);
    return true;
}
