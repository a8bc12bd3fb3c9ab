#include "sampler/record/access.h"

// A thread replays only so many entries at a time, unless it was the cause of the backlog.
enum { BATCH_ENTRIES = 64, MOST_ROUNDS = 8 };

enum readiness { READY, BEHIND, NEEDS_UPKEEP };

static void publish_entries(struct hs_ledger *ledger) {
    struct hs_header *header = hs_store_header(&ledger->store);
    uint32_t entries = hs_backlog_entries(&ledger->backlog);
    if (header && HS_LOAD(header->deferred_records, RELAXED) != entries)
        HS_STORE(header->deferred_records, entries, RELAXED);
}

void hs_ledger_publish_losses(struct hs_ledger *ledger) {
    hs_store_publish_losses(&ledger->store);
    publish_entries(ledger);
}

HS_COLD void hs_ledger_defer(struct hs_ledger *ledger, struct hs_deferred *entry) {
    hs_backlog_push(&ledger->backlog, entry);
    if (!HS_LOAD(ledger->store.is_on_disk, RELAXED)) publish_entries(ledger);
    hs_store_call_for_chores(&ledger->store);
}

// With signals blocked, since a handler that jumped would take an entry with it.
static enum readiness replay(struct hs_ledger *ledger) {
    uint64_t signals = hs_block_signals();
    hs_float_state floats = hs_float_enter();
    enum readiness readiness = BEHIND;
    for (int i = 0; i < BATCH_ENTRIES && readiness == BEHIND; i++) {
        struct hs_deferred *entry = hs_backlog_pop(&ledger->backlog);
        if (entry) {
            entry->change(entry->data, entry->stack);
            hs_backlog_retire(&ledger->backlog);
        }
        readiness = hs_store_must_grow(&ledger->store) ? NEEDS_UPKEEP : entry ? BEHIND : READY;
    }
    hs_float_leave(floats);
    hs_restore_signals(signals);
    return readiness;
}

// Under the lock. The call for chores is taken back first, so that none made meanwhile is lost.
static enum readiness do_chores(struct hs_ledger *ledger) {
    struct hs_store *store = &ledger->store;
    struct hs_upkeep *upkeep = &ledger->upkeep;
    uint64_t check_due_ns = HS_LOAD(upkeep->check_due_ns, RELAXED);
    bool is_check_due = hs_now_ns() >= check_due_ns;
    if (is_check_due && store->is_on_disk && HS_LOAD(upkeep->medium, RELAXED) == HS_MEDIUM_COPYING)
        return NEEDS_UPKEEP;
    __atomic_exchange_n(&store->due_ns, check_due_ns, __ATOMIC_SEQ_CST);
    enum readiness readiness = hs_store_must_grow(store)              ? NEEDS_UPKEEP
                               : hs_backlog_entries(&ledger->backlog) ? replay(ledger)
                                                                      : READY;
    hs_ledger_publish_losses(ledger);
    ledger->wants_upkeep = is_check_due || HS_LOAD(upkeep->wants_file, RELAXED) ||
                           ledger->sites.unexamined_count || hs_store_should_grow(store);
    if (readiness != READY || ledger->wants_upkeep) hs_store_call_for_chores(store);
    return readiness;
}

// The first patience is for the file's lock, and the second for the ledger's.
static bool keep_up(struct hs_ledger *ledger, uint64_t *file_patience_ns, uint64_t *patience_ns,
                    bool *was_stuck) {
    uint64_t signals;
    if (!hs_upkeep_lock(&ledger->upkeep, file_patience_ns, &signals)) return false;
    hs_upkeep_tend(&ledger->upkeep, patience_ns);
    hs_sites_examine_modules(&ledger->sites, patience_ns);
    hs_store_call_for_chores(&ledger->store);
    *was_stuck |= hs_upkeep_unlock(&ledger->upkeep, signals);
    return true;
}

static bool lock_when_ready(struct hs_ledger *ledger, bool is_held, uint64_t patience_ns,
                            bool replays_all) {
    struct hs_lock *lock = &ledger->store.lock;
    for (int rounds = 0; rounds < MOST_ROUNDS; is_held = false) {
        if (!is_held && !hs_lock(lock, &patience_ns)) return false;
        if (hs_now_ns() < HS_LOAD(ledger->store.due_ns, SEQ_CST)) return true;
        enum readiness readiness = do_chores(ledger);
        if (readiness == READY) return true;
        replays_all |= hs_unlock(lock);
        if (readiness == BEHIND ? !replays_all
                                : !keep_up(ledger, &patience_ns, &patience_ns, &replays_all))
            return false;
        rounds = readiness == BEHIND ? 0 : rounds + 1;
    }
    return false;
}

__attribute__((noinline)) bool hs_ledger_lock_slowly(struct hs_ledger *ledger, bool is_held,
                                                     uint64_t patience_ns) {
    return lock_when_ready(ledger, is_held, patience_ns, patience_ns > HS_BRIEF_NS);
}

// The caller may have waited already, so only one that has held the others up waits much here.
HS_COLD void hs_ledger_finish_chores(struct hs_ledger *ledger, bool was_stuck) {
    uint64_t patience_ns = HS_BRIEF_NS / 4;
    for (int rounds = 0; rounds < 3 && !HS_LOAD(ledger->store.due_ns, SEQ_CST); rounds++) {
        if (!lock_when_ready(ledger, false, was_stuck ? HS_BRIEF_NS : 0, was_stuck)) return;
        bool wants_upkeep = ledger->wants_upkeep;
        was_stuck = hs_unlock(&ledger->store.lock);
        if (wants_upkeep && !keep_up(ledger, &(uint64_t){0}, &patience_ns, &was_stuck)) return;
    }
}
