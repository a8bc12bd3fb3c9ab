#include "sampler/record/store.h"

enum { REFUSALS_AFTER_FAILURE = 256 };

static size_t whole_words(size_t bytes) {
    return (bytes + HS_WORD_BYTES - 1) / HS_WORD_BYTES * HS_WORD_BYTES;
}

// A thread that is overtaken here leaves old figures, until the maintenance that it then requests.
void hs_store_publish_losses(struct hs_store *store) {
    struct hs_header *header = hs_store_header(store);
    if (!header) return; // a signal handler has just forked
#define PUBLISH(field, value) \
    if (HS_LOAD(header->field, RELAXED) != (value)) HS_STORE(header->field, value, RELAXED)
    PUBLISH(dropped_samples, HS_LOAD(store->losses.dropped_samples, RELAXED));
    PUBLISH(missed_frees, HS_LOAD(store->losses.missed_frees, RELAXED));
    PUBLISH(missed_mappings, HS_LOAD(store->losses.missed_mappings, RELAXED));
    PUBLISH(longest_wait_ns, HS_LOAD(store->losses.longest_wait_ns, RELAXED));
    PUBLISH(sandbox_losses, hs_sandbox_losses());
    uint32_t notices = HS_LOAD(store->losses.notices, RELAXED);
    if (notices & ~HS_LOAD(header->notices, RELAXED))
        __atomic_fetch_or(&header->notices, notices, __ATOMIC_RELAXED);
}

void hs_store_announce_losses(struct hs_store *store) {
    if (!HS_LOAD(store->is_on_disk, RELAXED)) hs_store_publish_losses(store);
    hs_store_request_maintenance(store);
}

HS_COLD void hs_store_count(struct hs_store *store, uint64_t *loss) {
    __atomic_fetch_add(loss, 1, __ATOMIC_RELAXED);
    hs_store_announce_losses(store);
}

HS_COLD void hs_store_add_notice(struct hs_store *store, uint32_t notice) {
    __atomic_fetch_or(&store->losses.notices, notice, __ATOMIC_RELAXED);
    hs_store_announce_losses(store);
}

// Other threads may be writing to it, a word at a time.
__attribute__((no_sanitize("thread"))) void hs_store_copy_header(const struct hs_store *store,
                                                                 struct hs_header *to) {
    const volatile uint64_t *from = (const void *)hs_store_header(store);
    for (size_t i = 0; i < HS_HEADER_BYTES / HS_WORD_BYTES; i++)
        ((volatile uint64_t *)to)[i] = from[i];
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    to->used_bytes = HS_LOAD(store->used_bytes, ACQUIRE); // pairs with hs_store_commit
}

HS_COLD static void *refuse(struct hs_store *store) {
    if (store->growth_errno || !store->header->failure_errno)
        store->header->failure_errno = store->growth_errno ? store->growth_errno : EAGAIN;
    hs_store_notice(store, HS_NOTICE_CANNOT_GROW);
    if (store->refusals_left--) return NULL;
    store->refusals_left = REFUSALS_AFTER_FAILURE;
    store->growth_errno = 0;
    hs_store_request_maintenance(store);
    return NULL;
}

__attribute__((hot)) void *hs_store_reserve(struct hs_store *store, enum hs_kind kind, size_t bytes,
                                            bool last_resort) {
    bytes = whole_words(bytes);
    if (store->used_bytes + bytes + (last_resort ? 0 : sizeof(struct hs_site)) > store->room_bytes)
        return refuse(store);
    struct hs_record *record = memset(store->records + store->used_bytes, 0, bytes);
    *record = (struct hs_record){(uint16_t)kind, (uint16_t)(bytes / HS_WORD_BYTES)};
    return record;
}

hs_ref hs_store_commit(struct hs_store *store, size_t bytes) {
    hs_ref ref = (hs_ref)(store->used_bytes / HS_WORD_BYTES);
    // Pairs with the writing of a new file, which does not take the lock.
    HS_STORE(store->used_bytes, store->used_bytes + whole_words(bytes), RELEASE);
    HS_STORE(store->header->used_bytes, store->used_bytes, RELEASE); // pairs with the reader
    if (HS_UNLIKELY(hs_store_should_grow(store) || hs_store_should_populate(store)))
        hs_store_request_maintenance(store);
    return ref;
}

hs_ref hs_store_text(struct hs_store *store, const char *text, size_t bytes) {
    struct hs_text *record = hs_store_reserve(store, HS_KIND_TEXT, sizeof *record + bytes, false);
    if (!record) return 0;
    record->bytes = (uint32_t)bytes;
    memcpy(record->text, text, bytes);
    return hs_store_commit(store, sizeof *record + bytes);
}
