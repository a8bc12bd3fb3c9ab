#include "preload/track.h"

#include "preload/cost.h"
#include "preload/listeners.h"
#include "preload/process.h"
#include "preload/thread.h"

enum { FILE_AFTER_BYTES = 1 << 20 };

static struct hs_ledger *const ledger = &hs_process.ledger;

static inline void take_sample(const struct hs_call *call, void *block, double count,
                               uint64_t interval, uint64_t now_ns) {
    struct hs_sample sample = {.address = (uintptr_t)block,
                               .size_bytes = call->bytes,
                               .count = count,
                               .interval = interval,
                               .born = {now_ns, hs_thread_stamp()}};
    hs_live_prefetch(&ledger->live, sample.address);
    uint64_t lap_ns = hs_cost_start();
    struct hs_stack stack;
    sample.site = hs_thread_recall(&call->caller, now_ns);
    if (!sample.site) hs_walk(&hs_self.stack, hs_self.desk->trail, &call->caller, &stack);
    lap_ns = hs_cost_lap(HS_COST_WALK, lap_ns);
    if (HS_LIKELY(hs_ledger_lock(ledger))) {
        hs_thread_publish(now_ns);
        if (!sample.site) sample.site = hs_thread_site(&stack);
        hs_ledger_add(ledger, &sample);
        if (HS_UNLIKELY(hs_process.wants_file)) hs_process_create_file();
        hs_ledger_unlock(ledger);
    } else {
        hs_ledger_drop_sample(ledger);
    }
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
        if (HS_LIKELY(hs_self.desk))
            take_sample(call, block, count,
                        hs_throttle_sampled(&hs_self.desk->throttle, buffer, call->bytes), now_ns);
        else
            hs_ledger_drop_sample(ledger);
        if (buffer->interval != HS_INTERVAL_EXACT) hs_buffer_draw(buffer, hs_thread_refill(now_ns));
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

// Any slow path at all.
HS_FLAT __attribute__((noinline)) static double record_or_ignore(const struct hs_call *call,
                                                                 void *block) {
    bool is_profiled = hs_process_prepare();
    hs_float_state floats = hs_float_enter();
    double count = 0;
    if (HS_LIKELY(is_profiled))
        count = record(call, block);
    else
        hs_thread_ignore(call->bytes);
    hs_float_leave(floats);
    return count;
}

// Between safepoints, exact mode needs no throttle and no random number. It only adds whole
// numbers, so it can also spare the slow reading of the host's floating-point state.
static bool is_plainly_exact(size_t bytes) {
    return hs_self.buffer.interval == HS_INTERVAL_EXACT &&
           !hs_buffer_is_spent(&hs_self.buffer, bytes) && hs_self.desk && !hs_self.is_leaving &&
           hs_process_is_profiled() && hs_ledger_sums_are_exact(ledger);
}

HS_FLAT __attribute__((noinline)) static double record_exactly(const struct hs_call *call,
                                                               void *block) {
    hs_self.buffer.end += call->bytes;
    take_sample(call, block, 1, HS_INTERVAL_EXACT, hs_thread_now_ns());
    return 1;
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
    double count =
        is_plainly_exact(call->bytes) ? record_exactly(call, block) : record_or_ignore(call, block);
    hs_self.last_block = (uintptr_t)block;
    hs_buffer_open(buffer);
    hs_set_mode(HS_IN_HOST);
    if (hs_has_listeners()) hs_listeners_see_block((uintptr_t)block, call->bytes, count);
    return block;
}
