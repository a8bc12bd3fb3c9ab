#include "preload/track.h"

#include "preload/cost.h"
#include "preload/listeners.h"
#include "preload/process.h"
#include "preload/thread.h"
#include "sampler/tally.h"
#include "unwind/modules.h"

enum { FILE_AFTER_BYTES = 1 << 20 };

static struct hs_ledger *const ledger = &hs_process.ledger;

static struct hs_moment moment_now(void) {
    return (struct hs_moment){hs_thread_now_ns(), hs_thread_stamp()};
}

// Between safepoints, exact mode only adds whole numbers. Until the sums outgrow a double that
// neither rounds nor raises a flag, so it can spare the slow reading of the host's state.
static bool sums_are_exact(void) {
    return HS_LOAD(ledger->allocated_bytes, RELAXED) < HS_EXACT_SUM_BYTES;
}

static void take_sample(const struct hs_call *call, void *block, double count, uint64_t now_ns) {
    struct hs_sample sample = {.address = (uintptr_t)block,
                               .size_bytes = call->bytes,
                               .count = count,
                               .born = {now_ns, hs_thread_stamp()}};
    hs_live_prefetch(&ledger->live, sample.address);
    uint64_t lap_ns = hs_cost_start();
    if (HS_LIKELY(hs_self.desk)) {
        sample.interval =
            hs_throttle_sampled(&hs_self.desk->throttle, &hs_self.buffer, call->bytes);
        hs_walk(&hs_self.stack, hs_self.desk->trail, &call->caller, &sample.stack);
        lap_ns = hs_cost_lap(HS_COST_WALK, lap_ns);
    }
    if (HS_LIKELY(hs_self.desk && hs_ledger_lock(ledger))) {
        hs_thread_publish(now_ns);
        sample.thread = hs_self.thread;
        hs_ledger_add(ledger, &sample);
        if (HS_UNLIKELY(hs_process.wants_file)) hs_process_create_file();
        hs_ledger_unlock(ledger);
    } else {
        hs_ledger_drop_sample(ledger);
    }
    if (hs_self.buffer.interval != HS_INTERVAL_EXACT)
        hs_buffer_draw(&hs_self.buffer, hs_thread_refill(now_ns));
    hs_cost_lap(HS_COST_RECORD, lap_ns);
}

// Returns how many blocks this one stands for, or zero if it is not sampled.
static double record(const struct hs_call *call, void *block) {
    struct hs_buffer *buffer = &hs_self.buffer;
    uint64_t now_ns = hs_thread_now_ns();
    bool is_spent = hs_buffer_is_spent(buffer, call->bytes), may_stay = !hs_self.is_leaving;
    uint64_t lap_ns = is_spent ? hs_cost_start() : 0;
    if (is_spent) {
        if (HS_UNLIKELY(!hs_self.desk)) may_stay = hs_thread_arrive(now_ns, call->bytes);
        uint64_t interval = hs_thread_refill(now_ns);
        if (interval != buffer->interval) hs_buffer_draw(buffer, interval);
    }
    double count = hs_buffer_take(buffer, call->bytes);
    if (count > 0) {
        take_sample(call, block, count, now_ns);
    } else if (is_spent && hs_ledger_lock(ledger)) {
        hs_thread_publish(now_ns);
        // A forked child that samples nothing still needs a file, if it is to be controlled.
        if (HS_UNLIKELY(hs_process.wants_file && ledger->allocated_bytes >= FILE_AFTER_BYTES))
            hs_process_create_file();
        hs_ledger_unlock(ledger);
        hs_cost_lap(HS_COST_SAFEPOINT, lap_ns);
    }
    if (HS_UNLIKELY(!may_stay)) hs_thread_depart();
    return count;
}

// The allocator made this block with a call to another of its own functions, which we counted.
// The fast path cannot know that, so unless every block comes this way, figures run high.
HS_COLD static void note_reentry(void) {
    if (hs_process_is_profiled() && hs_self.buffer.interval != HS_INTERVAL_EXACT)
        hs_store_notice(&ledger->store, HS_NOTICE_COUNTED_TWICE);
}

void *hs_track(const struct hs_call *call, void *block) {
    struct hs_buffer *buffer = &hs_self.buffer;
    if (HS_UNLIKELY(!block || hs_self.mode != HS_IN_HOST)) {
        if (block && hs_self.mode == HS_RECORDING && hs_process_is_profiled())
            hs_ledger_drop_sample(ledger);
        if (hs_has_listeners()) hs_listeners_catch_up(); // realloc may have freed
        return block;
    }
    if (HS_UNLIKELY(hs_self.last_block == (uintptr_t)block && hs_call_reentered(call))) {
        note_reentry();
        return block;
    }
    hs_set_mode(HS_RECORDING);
    hs_buffer_close(buffer);
    bool is_profiled = hs_process_prepare();
    bool may_round = buffer->interval != HS_INTERVAL_EXACT ||
                     hs_buffer_is_spent(buffer, call->bytes) || !sums_are_exact();
    hs_float_state floats = {0};
    if (may_round) floats = hs_float_enter();
    double count = 0;
    if (HS_LIKELY(is_profiled))
        count = record(call, block);
    else
        hs_thread_ignore(call->bytes);
    hs_self.last_block = (uintptr_t)block;
    hs_buffer_open(buffer);
    if (may_round) hs_float_leave(floats);
    hs_set_mode(HS_IN_HOST);
    if (hs_has_listeners()) hs_listeners_see_block((uintptr_t)block, call->bytes, count);
    return block;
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
    bool may_round = hs_live_block(&ledger->live, number)->count != 1 || !sums_are_exact();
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

void hs_track_free(void *block) {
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

uint32_t hs_track_resizing(void *block) {
    if (!block || !hs_filter_may_hold(block) || !may_be_sampled(block)) return 0;
    if (!enter_ledger()) {
        hs_ledger_defer_free(ledger, (uintptr_t)block);
        return 0;
    }
    uint32_t number = hs_live_unindex(&ledger->live, (uintptr_t)block);
    leave_ledger();
    return number;
}

void hs_track_resized(uint32_t ticket, void *block, bool was_freed) {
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
            hs_live_index(&ledger->live, ticket, (uintptr_t)block);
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
