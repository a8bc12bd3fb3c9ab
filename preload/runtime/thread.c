#include "preload/runtime/thread.h"

#include "preload/runtime/lookup.h"
#include "preload/runtime/recovery.h"
#include "sampler/maths.h"

#include <pthread.h>

enum { KEYS_A_BLOCK = 32, SLEEP_NS = 100000 };

static pthread_key_t exit_key;
static enum { NO_KEY, CREATING_KEY, HAS_KEY } key_state;

// Either hs_threads_close sees that this thread has no data, or the thread keeps its TLS until
// then.
static void leave_closed_profile(void) {
    HS_STORE(hs_self.data, NULL, SEQ_CST);
    for (uint64_t ns = 0;
         ns < HS_LONG_TIMEOUT_NS && HS_LOAD(hs_phase_page->closes_buffers, SEQ_CST); ns += SLEEP_NS)
        hs_sleep(SLEEP_NS);
}

// Other destructors may run after this one, and allocate.
static void on_thread_exit(void *unused) {
    (void)unused;
    hs_self.is_leaving = true;
    if (hs_self.mode != HS_IN_HOST) hs_recover_now(); // a signal handler has ended the thread
    struct hs_guard guard;
    if (!hs_process_is_current() || !hs_enter(&guard)) {
        if (HS_ATTACHES) leave_closed_profile();
        return;
    }
    hs_buffer_close(&hs_self.buffer);
    hs_thread_stop();
    hs_leave(guard);
}

void hs_threads_open(void) {
    if (HS_LOAD(key_state, RELAXED) == NO_KEY &&
        __atomic_compare_exchange_n(&key_state, &(__typeof__(key_state)){NO_KEY}, CREATING_KEY,
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        HS_STORE(key_state, pthread_key_create(&exit_key, on_thread_exit) ? NO_KEY : HAS_KEY,
                 RELEASE);
}

// Whether the key's destructor will run for this thread. Setting a key may allocate.
static bool watch_for_exit(void) {
    struct hs_libc_call libc_call = hs_enter_libc();
    bool is_expected = pthread_setspecific(exit_key, &hs_self) == 0;
    hs_leave_libc(libc_call);
    return is_expected;
}

// glibc allocates a thread's values for keys past the first 32 in blocks of 32. If the host is
// setting one, a block that we made now would be replaced by the host's.
static bool may_be_setting_key(size_t bytes) {
    return exit_key >= KEYS_A_BLOCK && bytes == KEYS_A_BLOCK * 2 * sizeof(void *);
}

// glibc makes a thread's clock of its id, with no system call.
static uint32_t own_tid(void) {
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : (uint32_t)~clock >> 3;
}

HS_COLD bool hs_thread_start(uint64_t now_ns, size_t bytes) {
    hs_threads_open();
    bool may_stay =
        !hs_self.is_leaving && HS_LOAD(key_state, ACQUIRE) == HAS_KEY && !may_be_setting_key(bytes);
    if (may_stay && !watch_for_exit()) hs_self.is_leaving = true, may_stay = false;
    if (!hs_self.serial) {
        hs_self.serial = __atomic_add_fetch(&hs_process.threads.serials, 1, __ATOMIC_RELAXED);
        uint64_t seed = hs_process.seed;
        seed = hs_random(&seed) + hs_self.serial;
        hs_self.buffer.random = hs_random(&seed);
    }
    struct hs_thread_data *data = hs_thread_data_acquire((uint32_t)hs_process.settings.depth);
    if (!data) return may_stay;
    hs_throttle_open(&data->throttle, &hs_self.buffer, &hs_process.threads.shared_rate, now_ns);
    data->inspection =
        (struct hs_inspection){.random = hs_hash(hs_process.seed, hs_self.serial, 0)};
    data->started_ns = now_ns;
    HS_STORE(data->tid, own_tid(), RELAXED);
    data->name_due_ns = hs_self.thread && hs_self.is_leaving ? UINT64_MAX : now_ns;
    data->is_renamed = false;
    data->usage.read_ns = 0;
    HS_STORE(data->published_bytes, hs_self.published_bytes, RELAXED);
    HS_STORE(data->owner, &hs_self, RELEASE); // pairs with hs_threads_publish_others
    hs_self.data = data;
    return may_stay;
}

static void add_bytes(hs_ref thread, uint64_t bytes) {
    HS_STORE(recorder->allocated_bytes, recorder->allocated_bytes + bytes, RELAXED);
    recorder->store.header->allocated_bytes = recorder->allocated_bytes;
    if (HS_LIKELY(thread))
        ((struct hs_thread *)hs_store_at(&recorder->store, thread))->allocated_bytes += bytes;
}

struct last_bytes {
    struct hs_thread_name thread;
    uint64_t bytes;
};

static void replay_last_bytes(void *data) {
    const struct last_bytes *last_bytes = data;
    add_bytes(hs_thread_rename(last_bytes->thread), last_bytes->bytes);
}

HS_COLD void hs_thread_stop(void) {
    struct hs_thread_data *data = hs_self.data;
    hs_self.buffer.true_end = 0;
    if (!data) return;
    uint64_t now_ns = hs_now_ns(), top = hs_buffer_top(&hs_self.buffer);
    if (data->name_due_ns != UINT64_MAX) hs_thread_read_name(now_ns);
    struct hs_update update = hs_thread_begin_update(now_ns, HS_SHORT_TIMEOUT_NS);
    uint64_t published = __atomic_exchange_n(&data->published_bytes, UINT64_MAX, __ATOMIC_RELAXED);
    struct last_bytes last_bytes = {hs_thread_name(), top > published ? top - published : 0};
    if (!update.is_locked && !hs_defer(HS_REQUEST(replay_last_bytes, last_bytes, HS_MAY_DROP)))
        hs_recorder_drop_sample(recorder);
    hs_end_update(update);
    hs_self.published_bytes = top;
    hs_self.data = NULL;
    hs_thread_data_release(data);
}

// The header's words may have been changed by the command, or scribbled on by anything.
static struct hs_policy read_policy(void) {
    struct hs_settings *settings = &hs_process.settings;
    bool is_deferred =
        HS_LOAD(hs_process.threads.deferred_settings, ACQUIRE); // pairs with the C API
    const struct hs_header *header = hs_store_header(&recorder->store);
    uint64_t interval = HS_LOAD(header->interval_setting, RELAXED),
             before = HS_LOAD(settings->interval, RELAXED);
    bool is_enabled = !HS_LOAD(header->is_stopped, RELAXED);
    if (is_deferred || (interval > HS_MOST_INTERVAL_BYTES && interval != HS_INTERVAL_EXACT))
        interval = before;
    if (is_deferred) is_enabled = HS_LOAD(settings->enabled, RELAXED);
    // Kept for forked children, which start from the settings.
    if (HS_UNLIKELY(interval != before || is_enabled != HS_LOAD(settings->enabled, RELAXED))) {
        HS_STORE(settings->interval, interval, RELAXED);
        HS_STORE(settings->enabled, is_enabled, RELAXED);
        if (!is_enabled) hs_store_notice(&recorder->store, HS_NOTICE_STOPPED);
    }
    struct hs_policy policy = {interval,
                               is_enabled,
                               settings->max_rate,
                               HS_LOAD(recorder->allocated_bytes, RELAXED),
                               settings->has_default_rate,
                               0};
    __atomic_load(&recorder->peak_bytes, &policy.peak_bytes, __ATOMIC_RELAXED);
    return policy;
}

uint64_t hs_thread_refill(uint64_t now_ns) {
    const struct hs_policy policy = read_policy();
    if (HS_LIKELY(hs_self.data))
        return hs_throttle_refill(&hs_self.data->throttle, &hs_self.buffer, &policy, now_ns);
    // Without thread data every sample is dropped. They are still drawn, so that the loss is
    // counted.
    struct hs_throttle throttle;
    hs_throttle_open(&throttle, &hs_self.buffer, &(struct hs_shared_rate){0}, now_ns);
    return hs_throttle_refill(&throttle, &hs_self.buffer, &policy, now_ns);
}

void hs_thread_publish(uint64_t now_ns) {
    struct hs_thread_data *data = hs_self.data;
    hs_recorder_advance(recorder, now_ns);
    if (HS_UNLIKELY(data && data->is_renamed)) {
        hs_self.thread = hs_thread_rename(hs_thread_name());
        data->is_renamed = false;
    }
    if (HS_LIKELY(data) && hs_self.buffer.interval != HS_INTERVAL_EXACT) {
        hs_throttle_share(&data->throttle, &hs_self.buffer, &hs_process.threads.shared_rate,
                          now_ns);
        hs_recorder_use_interval(recorder, hs_self.thread, data->throttle.widest_interval);
    }
    uint64_t *published = HS_LIKELY(data) ? &data->published_bytes : &hs_self.published_bytes;
    uint64_t top = hs_buffer_top(&hs_self.buffer), before = HS_LOAD(*published, RELAXED);
    if (HS_UNLIKELY(top < before)) return;
    HS_STORE(*published, top, RELAXED);
    add_bytes(hs_self.thread, top - before);
}

// A thread that ended without its destructors has left data that points at nothing, or at
// another thread's TLS. One that is in its slow path publishes for itself.
void hs_threads_publish_others(void) {
    for (struct hs_thread_data *data = hs_thread_data_first(); data; data = data->next) {
        uintptr_t owner = (uintptr_t)HS_LOAD(data->owner, ACQUIRE);
        uint64_t published = HS_LOAD(data->published_bytes, RELAXED);
        struct hs_self before, self;
        if (!owner || owner == (uintptr_t)&hs_self || !hs_peek(&before, owner, sizeof before) ||
            !hs_peek(&self, owner, sizeof self) || self.data != data || before.mode != HS_IN_HOST ||
            self.mode != HS_IN_HOST || self.buffer.end != before.buffer.end)
            continue;
        uint64_t top = hs_buffer_top(&self.buffer);
        if (self.buffer.remaining <= self.buffer.end && top > published &&
            __atomic_compare_exchange_n(&data->published_bytes, &published, top, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            add_bytes(self.thread, top - published);
    }
}

void hs_threads_close(void) {
    HS_STORE(hs_phase_page->closes_buffers, true, SEQ_CST);
    for (struct hs_thread_data *data = hs_thread_data_first(); data; data = data->next) {
        struct hs_self *owner = HS_LOAD(data->owner, ACQUIRE), self;
        if (owner && hs_peek(&self, (uintptr_t)owner, sizeof self) && self.data == data)
            HS_STORE(owner->buffer.remaining, 0, RELAXED);
    }
    HS_STORE(hs_phase_page->closes_buffers, false, RELEASE);
    hs_thread_data_unmap_all((uint32_t)hs_process.settings.depth);
}
