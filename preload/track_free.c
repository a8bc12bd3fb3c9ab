// The half of track.h that takes blocks off the books.
#include "preload/cost.h"
#include "preload/listeners.h"
#include "preload/thread.h"
#include "preload/track.h"
#include "unwind/modules.h"

static struct hs_ledger *const ledger = &hs_process.ledger;

static struct hs_moment moment_now(void) {
    return (struct hs_moment){hs_thread_now_ns(), hs_thread_stamp()};
}

// Whether a block that the filter may hold is worth taking the lock for.
static bool may_be_sampled(void *block) {
    if (HS_UNLIKELY(!hs_process_is_profiled())) {
        if (hs_self.mode != HS_IN_HOST) return false;
        hs_set_mode(HS_RECORDING);
        bool is_profiled = hs_process_prepare();
        hs_set_mode(HS_IN_HOST);
        if (!is_profiled) return false;
    }
    hs_live_prefetch(&ledger->live, (uintptr_t)block);
    hs_modules_note_free((uintptr_t)block);
    return hs_self.buffer.interval == HS_INTERVAL_EXACT ||
           hs_live_may_hold(&ledger->live, (uintptr_t)block);
}

// Takes the lock, unless this thread may be holding it already, or its holder is stuck.
static bool enter_ledger(void) {
    if (HS_UNLIKELY(hs_self.mode != HS_IN_HOST)) return false;
    hs_set_mode(HS_RECORDING);
    // A signal handler may have forked since the caller looked.
    if (HS_LIKELY(hs_process_is_profiled() && hs_ledger_lock(ledger))) return true;
    hs_set_mode(HS_IN_HOST);
    return false;
}

static void leave_ledger(void) {
    hs_ledger_unlock(ledger);
    hs_set_mode(HS_IN_HOST);
}

static void settle(uint32_t number, struct hs_moment freed) {
    uint64_t lap_ns = hs_cost_start();
    bool may_round =
        hs_live_block(&ledger->live, number)->count != 1 || !hs_ledger_sums_are_exact(ledger);
    hs_float_state floats = {0};
    if (may_round) floats = hs_float_enter();
    hs_ledger_settle(ledger, number, freed);
    if (may_round) hs_float_leave(floats);
    hs_cost_lap(HS_COST_FREE, lap_ns);
}

HS_COLD static void leave_ledger_and_tell(uint32_t freed_number) {
    if (freed_number) hs_listeners_note_free(freed_number);
    leave_ledger();
    hs_listeners_catch_up();
}

HS_FLAT void hs_track_free(void *block) {
    if (!block || !may_be_sampled(block)) return;
    struct hs_moment freed = moment_now();
    if (!enter_ledger()) {
        hs_ledger_defer_free(ledger, (uintptr_t)block);
        return;
    }
    uint32_t number = hs_live_unindex(&ledger->live, (uintptr_t)block);
    if (number) settle(number, freed);
    if (hs_has_listeners())
        leave_ledger_and_tell(number);
    else
        leave_ledger();
}

HS_FLAT uint32_t hs_track_resizing(void *block) {
    if (!block || !hs_filter_may_hold(block) || !may_be_sampled(block)) return 0;
    if (!enter_ledger()) {
        hs_ledger_defer_free(ledger, (uintptr_t)block);
        return 0;
    }
    uint32_t number = hs_live_unindex(&ledger->live, (uintptr_t)block);
    leave_ledger();
    return number;
}

HS_FLAT void hs_track_resized(uint32_t ticket, void *block, bool was_freed) {
    if (!ticket || !hs_process_is_profiled()) return;
    struct hs_moment freed = moment_now();
    if (!enter_ledger()) {
        hs_ledger_miss_free(ledger);
        return;
    }
    // A signal handler may have forked since, and the child's books know no such ticket.
    if (hs_live_is_pending(&ledger->live, ticket)) {
        if (was_freed) {
            settle(ticket, freed);
            // They hear of it from hs_track: a callback that allocated now would look like reentry.
            if (hs_has_listeners()) hs_listeners_note_free(ticket);
        } else {
            hs_live_index(&ledger->live, ticket, hs_live_block(&ledger->live, ticket),
                          (uintptr_t)block);
        }
    }
    leave_ledger();
}

HS_COLD void hs_track_free_range(uintptr_t start, size_t bytes) {
    struct hs_moment freed = moment_now();
    for (uint32_t number = 1; number <= ledger->live.highest; number++) {
        uintptr_t address = hs_live_block(&ledger->live, number)->address;
        if (!address || address - start >= bytes) continue;
        settle(hs_live_unindex(&ledger->live, address), freed);
        hs_listeners_note_free(number);
    }
}
