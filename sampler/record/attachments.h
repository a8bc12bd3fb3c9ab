// The data that a host's listeners attach to samples.
//
// Invariant: a note is in one place: its block's chain, the queue of those to give back, or, if
// it was retired while pinned, with whoever unpins it last. Callers hold the ledger's lock.
#ifndef HEAPSIEVE_SAMPLER_RECORD_ATTACHMENTS_H
#define HEAPSIEVE_SAMPLER_RECORD_ATTACHMENTS_H

#include "sampler/os/system.h"

enum hs_fate { HS_FATE_LIVE, HS_FATE_FREED, HS_FATE_DROPPED, HS_FATE_REMOVED };

struct hs_note {
    uintptr_t address;
    uint64_t size_bytes;
    double count;
    void *data;
    uint32_t next;
    uint32_t pins;
    uint32_t owner;
    enum hs_fate fate;
};

// Notes are numbered from 1, and move when one is attached. All zero is empty.
struct hs_notes {
    struct hs_note *all;
    size_t mapped_bytes;
    uint32_t highest;
    uint32_t first_unused;
    uint32_t first_retired;
};

// A chain is the number of its first note, or zero. False without memory.
bool hs_notes_attach(struct hs_notes *notes, uint32_t *chain, struct hs_note note);

// The link that leads to the owner's note, or else the zero that ends the chain.
uint32_t *hs_notes_find(struct hs_notes *notes, uint32_t *chain, uint32_t owner);

// Moves to the queue the note that a link leads to, or a whole chain.
void hs_notes_retire(struct hs_notes *notes, uint32_t *link, enum hs_fate fate);
void hs_notes_retire_all(struct hs_notes *notes, uint32_t *chain, enum hs_fate fate);

// A pinned note stays out of the queue.
void hs_notes_pin(struct hs_notes *notes, uint32_t number);
void hs_notes_unpin(struct hs_notes *notes, uint32_t number);

// Takes a note out of the queue, if there is one.
bool hs_notes_take(struct hs_notes *notes, struct hs_note *note);

#endif
