#include "sampler/record/access.h"

// A thread replays only so many entries at a time, unless it was the cause of the backlog.
enum { BATCH_ENTRIES = 64, MOST_ROUNDS = 8 };

enum readiness { READY, BEHIND, NEEDS_STORAGE };

static void publish_entries(struct hs_recorder *recorder) {
    struct hs_header *header = hs_store_header(&recorder->store);
    uint32_t entries = hs_backlog_entries(&recorder->backlog);
    if (header && HS_LOAD(header->deferred_records, RELAXED) != entries)
        HS_STORE(header->deferred_records, entries, RELAXED);
}

void hs_recorder_publish_losses(struct hs_recorder *recorder) {
    hs_store_publish_losses(&recorder->store);
    publish_entries(recorder);
}

HS_COLD void hs_recorder_defer(struct hs_recorder *recorder, struct hs_deferred *entry) {
    hs_backlog_push(&recorder->backlog, entry);
    if (!HS_LOAD(recorder->store.is_on_disk, RELAXED)) publish_entries(recorder);
    hs_store_request_maintenance(&recorder->store);
}

// With signals blocked, since a handler that jumped would take an entry with it. The caller may
// have entered only to add whole numbers, and the entries may round.
static enum readiness replay(struct hs_recorder *recorder) {
    uint64_t signals = hs_block_signals();
    hs_float_state floats = hs_float_enter();
    enum readiness readiness = BEHIND;
    for (int i = 0; i < BATCH_ENTRIES && readiness == BEHIND; i++) {
        struct hs_deferred *entry = hs_backlog_pop(&recorder->backlog);
        if (entry) {
            entry->change(entry->data);
            hs_backlog_retire(&recorder->backlog);
        }
        readiness = hs_store_must_grow(&recorder->store) ? NEEDS_STORAGE : entry ? BEHIND : READY;
    }
    hs_float_leave(floats);
    hs_restore_signals(signals);
    return readiness;
}

// Under the lock. The request for maintenance is taken back first, so that none made meanwhile is
// lost.
static enum readiness do_maintenance(struct hs_recorder *recorder) {
    struct hs_store *store = &recorder->store;
    struct hs_storage *storage = &recorder->storage;
    uint64_t check_due_ns = HS_LOAD(storage->check_due_ns, RELAXED);
    bool is_check_due = hs_now_ns() >= check_due_ns;
    if (is_check_due && store->is_on_disk && HS_LOAD(storage->medium, RELAXED) == HS_MEDIUM_COPYING)
        return NEEDS_STORAGE;
    __atomic_exchange_n(&store->due_ns, check_due_ns, __ATOMIC_SEQ_CST);
    enum readiness readiness = hs_store_must_grow(store)                ? NEEDS_STORAGE
                               : hs_backlog_entries(&recorder->backlog) ? replay(recorder)
                                                                        : READY;
    hs_recorder_publish_losses(recorder);
    recorder->needs_storage = is_check_due || HS_LOAD(storage->wants_file, RELAXED) ||
                              recorder->sites.unexamined_count || hs_store_should_grow(store) ||
                              hs_store_should_populate(store);
    if (readiness != READY || recorder->needs_storage) hs_store_request_maintenance(store);
    return readiness;
}

// The first timeout is for the file's lock, and the second for the recorder's.
static bool maintain_storage(struct hs_recorder *recorder, uint64_t *file_timeout_ns,
                             uint64_t *timeout_ns, bool *was_stuck) {
    uint64_t signals;
    if (!hs_storage_lock(&recorder->storage, file_timeout_ns, &signals)) return false;
    hs_storage_maintain(&recorder->storage, timeout_ns);
    hs_sites_examine_modules(&recorder->sites, timeout_ns);
    hs_store_request_maintenance(&recorder->store);
    *was_stuck |= hs_storage_unlock(&recorder->storage, signals);
    return true;
}

static bool lock_when_ready(struct hs_recorder *recorder, bool is_held, uint64_t timeout_ns,
                            bool replays_all) {
    struct hs_lock *lock = &recorder->store.lock;
    const uint64_t long_timeout_ns = timeout_ns > HS_SHORT_TIMEOUT_NS ? timeout_ns : 0;
    for (int rounds = 0; rounds < MOST_ROUNDS; is_held = false) {
        if (long_timeout_ns) timeout_ns = long_timeout_ns; // the last round made progress
        if (!is_held && !hs_lock(lock, &timeout_ns)) return false;
        if (hs_now_ns() < HS_LOAD(recorder->store.due_ns, SEQ_CST)) return true;
        enum readiness readiness = do_maintenance(recorder);
        if (readiness == READY) return true;
        replays_all |= hs_unlock(lock);
        if (readiness == BEHIND
                ? !replays_all
                : !maintain_storage(recorder, &timeout_ns, &timeout_ns, &replays_all))
            return false;
        rounds = readiness == BEHIND ? 0 : rounds + 1;
    }
    return false;
}

__attribute__((noinline)) bool hs_recorder_lock_slowly(struct hs_recorder *recorder, bool is_held,
                                                       uint64_t timeout_ns) {
    return lock_when_ready(recorder, is_held, timeout_ns, timeout_ns > HS_SHORT_TIMEOUT_NS);
}

// The caller may have waited already, so only one that has held the others up waits much here.
HS_COLD void hs_recorder_maintain(struct hs_recorder *recorder, bool was_stuck) {
    uint64_t timeout_ns = HS_SHORT_TIMEOUT_NS / 4;
    for (int rounds = 0; rounds < 3 && !HS_LOAD(recorder->store.due_ns, SEQ_CST); rounds++) {
        if (!lock_when_ready(recorder, false, was_stuck ? HS_SHORT_TIMEOUT_NS : 0, was_stuck))
            return;
        bool needs_storage = recorder->needs_storage;
        was_stuck = hs_unlock(&recorder->store.lock);
        if (needs_storage && !maintain_storage(recorder, &(uint64_t){0}, &timeout_ns, &was_stuck))
            return;
    }
}
