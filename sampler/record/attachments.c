#include "sampler/record/attachments.h"

static uint32_t create(struct hs_attachments *attachments) {
    uint32_t number = attachments->first_unused;
    if (number) {
        attachments->first_unused = attachments->all[number].next;
        return number;
    }
    if (attachments->highest == UINT32_MAX) return 0;
    if (((size_t)attachments->highest + 2) * sizeof *attachments->all > attachments->mapped_bytes) {
        size_t bytes = attachments->all ? 2 * attachments->mapped_bytes : HS_PAGE_BYTES;
        uint64_t signals = hs_block_signals(); // a handler may jump, and must not leave `all` void
        struct hs_attachment *all = hs_grow(attachments->all, attachments->mapped_bytes, bytes);
        if (all) attachments->all = all, attachments->mapped_bytes = bytes;
        hs_restore_signals(signals);
        if (!all) return 0;
    }
    return ++attachments->highest;
}

static void push(struct hs_attachments *attachments, uint32_t *chain, uint32_t number) {
    attachments->all[number].next = *chain;
    HS_STORE(*chain, number, RELEASE);
}

static uint32_t pop(struct hs_attachments *attachments, uint32_t *chain) {
    uint32_t number = *chain;
    *chain = attachments->all[number].next;
    return number;
}

bool hs_attachments_add(struct hs_attachments *attachments, uint32_t *chain,
                        struct hs_attachment attachment) {
    uint32_t number = create(attachments);
    if (!number) return false;
    attachments->all[number] = attachment;
    push(attachments, chain, number);
    return true;
}

uint32_t *hs_attachments_find(struct hs_attachments *attachments, uint32_t *chain, uint32_t owner) {
    while (*chain && attachments->all[*chain].owner != owner)
        chain = &attachments->all[*chain].next;
    return chain;
}

static void queue_if_ready(struct hs_attachments *attachments, uint32_t number) {
    if (attachments->all[number].reason != HS_NOT_RELEASED && !attachments->all[number].pins)
        push(attachments, &attachments->first_retired, number);
}

void hs_attachments_retire(struct hs_attachments *attachments, uint32_t *link,
                           enum hs_release reason) {
    uint32_t number = pop(attachments, link);
    attachments->all[number].reason = reason;
    queue_if_ready(attachments, number);
}

void hs_attachments_retire_all(struct hs_attachments *attachments, uint32_t *chain,
                               enum hs_release reason) {
    while (*chain) hs_attachments_retire(attachments, chain, reason);
}

void hs_attachments_pin(struct hs_attachments *attachments, uint32_t number) {
    attachments->all[number].pins++;
}

void hs_attachments_unpin(struct hs_attachments *attachments, uint32_t number) {
    attachments->all[number].pins--;
    queue_if_ready(attachments, number);
}

bool hs_attachments_take(struct hs_attachments *attachments, struct hs_attachment *attachment) {
    if (!attachments->first_retired) return false;
    uint32_t number = pop(attachments, &attachments->first_retired);
    *attachment = attachments->all[number];
    push(attachments, &attachments->first_unused, number);
    return true;
}
