// The data that a host's listeners attach to samples.
//
// Invariant: an attachment is in one place: its sample's chain, the queue of those to give back,
// or, if it was retired while pinned, with whoever unpins it last. Callers hold the recorder's
// lock.
#ifndef HEAPSIEVE_SAMPLER_RECORD_ATTACHMENTS_H
#define HEAPSIEVE_SAMPLER_RECORD_ATTACHMENTS_H

#include "sampler/os/system.h"

enum hs_release { HS_NOT_RELEASED, HS_RELEASE_FREED, HS_RELEASE_DROPPED, HS_RELEASE_REMOVED };

struct hs_attachment {
    uintptr_t address;
    uint64_t size_bytes;
    double count;
    void *data;
    uint32_t next;
    uint32_t pins;
    uint32_t owner;
    enum hs_release reason;
};

// Attachments are numbered from 1, and move when one is attached. All zero is empty.
struct hs_attachments {
    struct hs_attachment *all;
    size_t mapped_bytes;
    uint32_t highest;
    uint32_t first_unused;
    uint32_t first_retired;
};

// A chain is the number of its first attachment, or zero. False without memory.
bool hs_attachments_add(struct hs_attachments *attachments, uint32_t *chain,
                        struct hs_attachment attachment);

// The link that leads to the owner's attachment, or else the zero that ends the chain.
uint32_t *hs_attachments_find(struct hs_attachments *attachments, uint32_t *chain, uint32_t owner);

// Moves to the queue the attachment that a link leads to, or a whole chain.
void hs_attachments_retire(struct hs_attachments *attachments, uint32_t *link,
                           enum hs_release reason);
void hs_attachments_retire_all(struct hs_attachments *attachments, uint32_t *chain,
                               enum hs_release reason);

// A pinned attachment stays out of the queue.
void hs_attachments_pin(struct hs_attachments *attachments, uint32_t number);
void hs_attachments_unpin(struct hs_attachments *attachments, uint32_t number);

// Takes an attachment out of the queue, if there is one.
bool hs_attachments_take(struct hs_attachments *attachments, struct hs_attachment *attachment);

#endif
