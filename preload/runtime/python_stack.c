#include "preload/runtime/python_stack.h"

#include "preload/runtime/process.h"
#include "preload/runtime/thread_data.h"
#include "sampler/os/clock.h"
#include "sampler/record/filter.h"
#include "unwind/walk.h"

#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#endif

enum { BUCKET_BITS = 6, BUCKET_SLOTS = 8, SLEEP_NS = 100000 };

// A state lies in any slot of its bucket.
static _Alignas(64) uintptr_t pins[1 << BUCKET_BITS][BUCKET_SLOTS];

// Then no other can finalize the interpreter, or be reading its frames.
static bool is_only_thread(void) {
#if __GLIBC_PREREQ(2, 32)
    return __libc_single_threaded;
#else
    return false;
#endif
}

// The slot that held `from`, and now holds `to`; or NULL.
static uintptr_t *replace_pin(uintptr_t state, uintptr_t from, uintptr_t to) {
    uintptr_t *bucket = pins[hs_hash(0, state, 0) >> (64 - BUCKET_BITS)];
    for (uintptr_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++)
        if (HS_LOAD(*slot, SEQ_CST) == from &&
            __atomic_compare_exchange_n(slot, &(uintptr_t){from}, to, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST))
            return slot;
    return NULL;
}

// With its bucket full, a reader goes on without.
static void pin(uintptr_t state) {
    hs_filter_add(state);
    replace_pin(state, 0, state);
}

void hs_python_unpin(uintptr_t state) {
    replace_pin(state, state, 0);
    hs_filter_remove(state);
}

// A signal handler may have jumped out of the reader, which then never unpins.
void hs_python_wait_for_reader(uintptr_t block) {
    if (is_only_thread()) return;
    for (uint64_t ns = 0; HS_UNLIKELY(replace_pin(block, block, block)); ns += SLEEP_NS) {
        if (ns >= HS_LONG_TIMEOUT_NS || !hs_process_is_profiled())
            replace_pin(block, block, 0);
        else
            hs_sleep(SLEEP_NS);
    }
}

void hs_python_stack_after_fork(void) {
    if (HS_LOAD(hs_python_found, RELAXED)) memset(pins, 0, sizeof pins);
}

// The thread's walks may go deeper from now on, so this one is made again.
HS_COLD static bool create_merge(const struct hs_caller *caller, struct hs_stack *stack) {
    if (!hs_thread_data_add_merge(hs_self.data, (uint32_t)hs_process.settings.python_depth))
        return false;
    hs_walk(&hs_self.stack, hs_self.data->last_walk, caller, stack);
    return true;
}

__attribute__((noinline)) struct hs_python_use hs_python_add_frames(const struct hs_caller *caller,
                                                                    struct hs_stack *stack) {
    const struct hs_python *python = hs_python_on(stack);
    struct hs_python_use use = {.is_on_stack = python};
    if (!python) return use;
    if (!python->layout) {
        hs_store_notice(&recorder->store, HS_NOTICE_PYTHON_UNKNOWN);
        return use;
    }
    struct hs_thread_data *data = hs_self.data;
    if (!python->is_initialized() || (!data->merge && !create_merge(caller, stack))) return use;
    uintptr_t state = hs_python_thread_state(python, hs_self.stack.known);
    if (!state) return use;
    if (!is_only_thread()) pin(use.pinned = state);
    if (python->is_initialized()) hs_merge(data->merge, python, state, data->last_walk, stack);
    return use;
}
