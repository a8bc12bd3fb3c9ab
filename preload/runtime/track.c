#include "preload/runtime/track.h"

#include "preload/runtime/cost.h"
#include "preload/runtime/python_stack.h"
#include "preload/runtime/recovery.h"
#include "preload/runtime/thread.h"
#include "unwind/python/interpreter.h"

enum { FILE_AFTER_BYTES = 1 << 20, REPEATS_FOR_A_MEMO = 16, LEAST_LIBC_LIST_BYTES = 512 };
enum { LEFT_OUT_BUFFER_BYTES = 64 << 10, WATCHFUL_BUFFER_BYTES = 2 << 10 };

struct deferred_sample {
    struct hs_sample sample;
    struct hs_thread_name thread;
    const struct hs_stack *stack; // unless the site is known
};

static void replay_sample(void *data) {
    struct deferred_sample *deferred = data;
    if (deferred->stack)
        deferred->sample.site =
            hs_sites_find(&recorder->sites, deferred->stack, hs_thread_record(&deferred->thread));
    hs_recorder_advance(recorder, deferred->sample.born.now_ns);
    hs_recorder_add(recorder, &deferred->sample);
    hs_filter_remove(deferred->sample.address);
    hs_process_want_file();
}

// Until the sample is in the live set, the filter holds its address for it.
HS_COLD static void defer_sample(struct hs_sample sample, const struct hs_stack *stack) {
    struct deferred_sample deferred = {sample, hs_thread_name(), stack};
    hs_filter_add(sample.address);
    hs_backlog_remove_freed(&recorder->backlog, sample.address);
    if (hs_defer(HS_REQUEST(replay_sample, deferred, HS_MAY_DROP, .stack = &deferred.stack)))
        return;
    hs_filter_remove(sample.address);
    hs_recorder_drop_sample(recorder);
}

// Only threads that keep coming back to their stacks get one, and only so many of them.
HS_COLD static void create_memo(struct hs_thread_data *data) {
    if (hs_process.threads.memo_bytes + HS_MEMO_BYTES > hs_process.settings.max_size_bytes / 32)
        return;
    data->memo = hs_map(HS_MEMO_BYTES);
    if (data->memo) hs_process.threads.memo_bytes += HS_MEMO_BYTES;
}

// The site of the stack that was just walked, under the recorder's lock. Only one that passes
// through Python has a hash.
__attribute__((noinline)) static hs_ref find_site(const struct hs_stack *stack, uint64_t hash) {
    struct hs_thread_data *data = hs_self.data;
    size_t used_bytes = recorder->store.used_bytes;
    hs_ref site = hs_sites_find(&recorder->sites, stack, hs_self.thread);
    if (recorder->store.used_bytes != used_bytes || site == recorder->sites.overflow) return site;
    if (data->memo && hash)
        hs_memo_put_hashed(data->memo, hash, site);
    else if (data->memo)
        hs_memo_put(data->memo, data->last_walk, site);
    else if (++data->repeats == REPEATS_FOR_A_MEMO)
        create_memo(data);
    return site;
}

static inline void take_sample(const struct hs_call *call, void *block, double count,
                               uint64_t interval, uint64_t now_ns) {
    struct hs_sample sample = {.address = (uintptr_t)block,
                               .size_bytes = call->bytes,
                               .count = count,
                               .interval = interval,
                               .born = {now_ns, hs_thread_stamp()}};
    hs_thread_refresh_name(now_ns);
    uint64_t start_ns = hs_cost_start(), update_ns = now_ns;
    struct hs_stack stack;
    struct hs_python_use python = {0};
    struct hs_memo *memo = hs_self.data->memo;
    uint64_t hash = 0;
    if (memo) sample.site = hs_memo_get(memo, &call->caller);
    if (!sample.site) {
        hs_walk(&hs_self.stack, hs_self.data->last_walk, &call->caller, &stack);
        python = hs_python_stack_begin(&call->caller, &stack);
        if (python.is_on_stack) hash = hs_memo_hash(&stack);
        if (hash && memo) sample.site = hs_memo_get_hashed(memo, hash);
        if (!sample.site && stack.python_count) hs_sites_expect(&recorder->sites, &stack);
        // A module's tables may have had to be read from some other disk.
        if (stack.has_new_frames) update_ns = hs_now_ns();
    }
    uint64_t walked_ns = hs_cost_lap(start_ns);
    struct hs_update update = hs_begin_update(update_ns, HS_SHORT_TIMEOUT_NS);
    if (HS_LIKELY(update.is_locked)) {
        hs_thread_publish(now_ns);
        if (!sample.site) sample.site = find_site(&stack, hash);
        hs_recorder_add(recorder, &sample);
        hs_process_want_file();
        hs_cost_add(HS_COST_WALK, start_ns, walked_ns);
        hs_cost_add(HS_COST_RECORD, walked_ns, hs_cost_lap(walked_ns));
    } else {
        defer_sample(sample, sample.site ? NULL : &stack);
    }
    hs_python_stack_end(python);
    hs_end_update(update);
}

// One that cannot have the lock leaves its bytes for the next.
static void pass_safepoint(uint64_t now_ns, uint64_t start_ns) {
    struct hs_update update = hs_thread_begin_update(now_ns, HS_SHORT_TIMEOUT_NS);
    if (update.is_locked) {
        // A forked child that samples nothing still needs a file, if it is to be controlled.
        if (recorder->allocated_bytes >= FILE_AFTER_BYTES) hs_process_want_file();
        hs_cost_add(HS_COST_SAFEPOINT, start_ns, hs_cost_lap(start_ns));
    }
    hs_end_update(update);
}

// What recording the block will touch first, fetched while the clock is read.
static inline void prefetch_for(const void *block) {
    hs_live_prefetch(&recorder->live, (uintptr_t)block);
    __builtin_prefetch(&hs_filter.cells[hs_filter_index((uintptr_t)block)], 1);
}

// Returns how many blocks this one stands for, or zero if it is not sampled.
HS_FLAT __attribute__((noinline)) static double record(const struct hs_call *call, void *block) {
    struct hs_buffer *buffer = &hs_self.buffer;
    if (hs_buffer_top(buffer) + call->bytes >= buffer->sample_at) prefetch_for(block);
    uint64_t now_ns = hs_thread_now_ns();
    bool is_spent = hs_buffer_is_spent(buffer, call->bytes), may_stay = !hs_self.is_leaving;
    uint64_t lap_ns = is_spent ? hs_cost_start() : 0;
    if (is_spent) {
        if (HS_UNLIKELY(!hs_self.data)) may_stay = hs_thread_start(now_ns, call->bytes);
        uint64_t interval = hs_thread_refill(now_ns);
        if (interval != buffer->interval) hs_buffer_draw(buffer, interval);
    }
    double count = hs_buffer_take(buffer, call->bytes);
    if (count > 0) {
        if (HS_LIKELY(hs_self.data)) {
            hs_throttle_sampled(&hs_self.data->throttle, buffer, call->bytes);
            take_sample(call, block, count, buffer->interval, now_ns);
        } else {
            hs_recorder_drop_sample(recorder);
        }
        if (buffer->interval != HS_INTERVAL_EXACT) hs_buffer_draw(buffer, hs_thread_refill(now_ns));
    } else if (is_spent) {
        pass_safepoint(now_ns, lap_ns);
    }
    if (HS_UNLIKELY(!may_stay)) hs_thread_stop();
    return count;
}

// In a process that is not profiled: counts the block, and keeps the thread off the slow path.
HS_COLD static void ignore(size_t bytes) {
    hs_self.buffer.end += bytes;
    if (hs_process_phase() != HS_NOT_PROFILED) {
        HS_STORE(hs_phase_page->has_missed_blocks, true, SEQ_CST);
        if (hs_process_is_profiled())
            hs_recorder_drop_sample(recorder); // it may have looked already
        return;
    }
    hs_buffer_draw(&hs_self.buffer, HS_INTERVAL_OFF);
    hs_self.buffer.true_end = hs_buffer_top(&hs_self.buffer) + (UINT64_C(1) << 40);
}

// The same where a profile may begin at any time, so the buffer stays closed, or else small. Only a
// forked child can miss a block while its profile starts.
HS_COLD static void ignore_for_now(size_t bytes) {
    if (hs_process_phase() == HS_PREPARING ||
        (hs_process_is_profiled() && hs_store_header(&recorder->store)->flags & HS_FLAG_FORKED)) {
        ignore(bytes);
    } else {
        hs_self.buffer.end += bytes;
        hs_buffer_draw(&hs_self.buffer, HS_INTERVAL_OFF);
    }
    hs_self.buffer.true_end = HS_LOAD(hs_process.is_left_out, RELAXED)
                                  ? hs_buffer_top(&hs_self.buffer) + LEFT_OUT_BUFFER_BYTES
                                  : 0;
}

// Between safepoints, exact mode needs no throttle and no random number. It only adds whole
// numbers, so it can also spare the slow reading of the host's floating-point state.
static bool is_plainly_exact(size_t bytes) {
    return hs_self.buffer.interval == HS_INTERVAL_EXACT &&
           !hs_buffer_is_spent(&hs_self.buffer, bytes) && hs_self.data && !hs_self.is_leaving &&
           hs_process_is_current() && hs_recorder_sums_are_exact(recorder);
}

HS_FLAT __attribute__((noinline)) static double record_exactly(const struct hs_call *call,
                                                               void *block) {
    hs_self.buffer.end += call->bytes;
    prefetch_for(block);
    take_sample(call, block, 1, HS_INTERVAL_EXACT, hs_thread_now_ns());
    return 1;
}

// The allocator made this block with a call to another of its own functions, which we counted.
// The fast path cannot know that, so unless every block comes this way, figures run high.
HS_COLD static void report_reentry(void) {
    hs_phase_hold();
    if (hs_process_is_profiled() && hs_self.buffer.interval != HS_INTERVAL_EXACT &&
        (!HS_ATTACHES || hs_process_is_current()))
        hs_store_notice(&recorder->store, HS_NOTICE_COUNTED_TWICE);
    hs_phase_let_go();
}

// A signal handler allocated between a hook's subtraction and its slow path, and found endless
// room. A sampler makes up for that with its next block, but exact mode cannot.
HS_COLD static void report_missed_blocks(void) {
    hs_buffer_close(&hs_self.buffer);
    hs_phase_hold();
    if (hs_process_is_profiled() && hs_self.buffer.interval == HS_INTERVAL_EXACT)
        hs_recorder_drop_sample(recorder);
    hs_phase_let_go();
}

// Its lists of exit handlers and of a thread's keys are this large. Its error messages are not.
HS_COLD static void list_libc_block(const void *block, size_t bytes) {
    struct hs_libc_blocks *blocks = &hs_page_owners.libc_blocks;
    if (bytes < LEAST_LIBC_LIST_BYTES) return;
    uint64_t place = __atomic_fetch_add(&blocks->count, 1, __ATOMIC_RELAXED);
    if (place >= HS_LISTED_LIBC_BLOCKS) return;
    blocks->listed[place].start = (uintptr_t)block;
    blocks->listed[place].bytes = bytes;
}

static inline bool check_python(const struct hs_call *call) {
    bool (*check)(uintptr_t) = HS_LOAD(hs_process.check_python, RELAXED);
    return hs_python_current() && check && check(call->caller.record->return_address);
}

HS_FLAT void *hs_track(const struct hs_call *call, void *block) {
    struct hs_buffer *buffer = &hs_self.buffer;
    if (HS_UNLIKELY((int64_t)buffer->remaining < 0)) report_missed_blocks();
    if (HS_UNLIKELY(!block || (hs_self.mode != HS_IN_HOST && !hs_recover(&call->caller)))) {
        if (block && hs_self.mode & HS_RECORDING && hs_process_is_profiled())
            hs_recorder_drop_sample(recorder);
        if (block && hs_self.mode == HS_IN_LIBC) list_libc_block(block, call->bytes);
        hs_notify_listeners(); // realloc may have freed
        return block;
    }
    if (HS_UNLIKELY(hs_self.last_block == (uintptr_t)block && hs_call_reentered(call))) {
        report_reentry();
        return block;
    }
    struct hs_guard guard = hs_enter_anyway(HS_IN_HOST);
    hs_buffer_close(buffer);
    double count = 0;
    bool is_watchful = false;
    if (is_plainly_exact(call->bytes)) {
        count = record_exactly(call, block);
        is_watchful = !hs_process.samples_python_pools && check_python(call);
    } else if (HS_LIKELY(hs_join_profile())) {
        hs_allow_rounding(&guard);
        count = record(call, block);
        is_watchful = check_python(call);
    } else {
        (HS_ATTACHES ? ignore_for_now : ignore)(call->bytes);
    }
    hs_self.last_block = (uintptr_t)block;
    if (HS_UNLIKELY(is_watchful))
        buffer->true_end = HS_MIN(buffer->true_end, hs_buffer_top(buffer) + WATCHFUL_BUFFER_BYTES);
    hs_buffer_open(buffer);
    hs_leave(guard);
    if (hs_has_listeners())
        HS_LOAD(hs_process.listener_calls, RELAXED)->on_block((uintptr_t)block, call->bytes, count);
    return block;
}
