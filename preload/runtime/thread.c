#include "preload/runtime/thread.h"

#include "preload/api/listeners.h"
#include "preload/runtime/lookup.h"
#include "sampler/maths.h"
#include "sampler/proc/self.h"

#include <pthread.h>

enum { REPEATS_FOR_A_MEMO = 64, KEYS_A_BLOCK = 32, LEAST_NAME_DELAY_NS = 20000 };

uint32_t hs_deferred_settings;

static struct hs_ledger *const ledger = &hs_process.ledger;

static struct {
    uint32_t serials;
    size_t memo_bytes; // this and the next under the ledger's lock
    struct hs_crowd crowd;
} threads;

static pthread_key_t farewell_key;
static bool has_farewell_key;

// Other destructors may run after this one, and allocate.
static void say_farewell(void *unused) {
    (void)unused;
    hs_self.is_leaving = true;
    if (hs_self.mode != HS_IN_HOST) hs_recover_now(); // a signal handler has ended the thread
    hs_float_state floats;
    if (!hs_process_is_current() || !hs_enter(&floats)) return;
    hs_buffer_close(&hs_self.buffer);
    hs_thread_depart();
    hs_leave(floats);
}

void hs_threads_open(void) {
    has_farewell_key = pthread_key_create(&farewell_key, say_farewell) == 0;
}

// Whether the key's destructor will run for this thread. Setting a key may allocate.
static bool expect_farewell(void) {
    struct hs_libc_visit visit = hs_enter_libc();
    bool is_expected = has_farewell_key && pthread_setspecific(farewell_key, &hs_self) == 0;
    hs_leave_libc(visit);
    return is_expected;
}

// glibc allocates a thread's values for keys past the first 32 in blocks of 32. If the host is
// setting one, a block that we made now would be replaced by the host's.
static bool may_be_setting_key(size_t bytes) {
    return farewell_key >= KEYS_A_BLOCK && bytes == KEYS_A_BLOCK * 2 * sizeof(void *);
}

// glibc makes a thread's clock of its id, with no system call.
static uint32_t own_tid(void) {
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : (uint32_t)~clock >> 3;
}

HS_COLD bool hs_thread_arrive(uint64_t now_ns, size_t bytes) {
    bool may_stay = !hs_self.is_leaving && !may_be_setting_key(bytes);
    if (may_stay && !expect_farewell()) hs_self.is_leaving = true, may_stay = false;
    if (!hs_self.serial) {
        hs_self.serial = __atomic_add_fetch(&threads.serials, 1, __ATOMIC_RELAXED);
        uint64_t seed = hs_process.seed;
        seed = hs_random(&seed) + hs_self.serial;
        hs_self.buffer.random = hs_random(&seed);
    }
    struct hs_desk *desk = hs_desk_take((uint32_t)hs_process.settings.depth);
    if (!desk) return may_stay;
    hs_throttle_open(&desk->throttle, &hs_self.buffer, &threads.crowd, now_ns);
    desk->steps = (struct hs_steps){.random = hs_hash(hs_process.seed, hs_self.serial, 0)};
    desk->arrived_ns = now_ns;
    HS_STORE(desk->tid, own_tid(), RELAXED);
    desk->name_due_ns = hs_self.thread && hs_self.is_leaving ? UINT64_MAX : now_ns;
    desk->is_renamed = false;
    desk->usage.read_ns = 0;
    HS_STORE(desk->published_bytes, hs_self.published_bytes, RELAXED);
    HS_STORE(desk->owner, &hs_self, RELEASE); // pairs with hs_threads_publish_others
    hs_self.desk = desk;
    // Whoever has the lock is likely to have pooled its pace just now, so this is not waited for.
    if (hs_try_lock(&ledger->store.lock)) {
        hs_throttle_pool(&desk->throttle, &hs_self.buffer, &threads.crowd, now_ns);
        hs_ledger_unlock(ledger);
    }
    return may_stay;
}

static struct hs_thread *thread_at(hs_ref ref) {
    return hs_store_at(&ledger->store, ref);
}

struct hs_thread_name hs_thread_name(void) {
    const struct hs_desk *desk = hs_self.desk;
    struct hs_thread_name thread = {hs_self.thread, desk && desk->is_renamed, {0}};
    if (thread.is_renamed) memcpy(thread.name, desk->name, sizeof thread.name);
    return thread;
}

hs_ref hs_thread_record(const struct hs_thread_name *thread) {
    hs_ref ref = thread->is_renamed ? hs_ledger_thread(ledger, thread->name) : 0;
    return ref ? ref : thread->record;
}

// Counts the thread under its new name, and returns the record of that.
HS_COLD static hs_ref rename_thread(struct hs_thread_name thread) {
    hs_ref ref = hs_thread_record(&thread);
    if (thread.record) thread_at(thread.record)->threads--;
    if (ref) thread_at(ref)->threads++;
    return ref;
}

static void add_bytes(hs_ref thread, uint64_t bytes) {
    HS_STORE(ledger->allocated_bytes, ledger->allocated_bytes + bytes, RELAXED);
    ledger->store.header->allocated_bytes = ledger->allocated_bytes;
    if (HS_LIKELY(thread)) thread_at(thread)->allocated_bytes += bytes;
}

struct departure {
    struct hs_thread_name thread;
    uint64_t bytes;
};

static void replay_departure(void *data, const struct hs_stack *unused) {
    (void)unused;
    const struct departure *departure = data;
    add_bytes(rename_thread(departure->thread), departure->bytes);
}

HS_COLD void hs_thread_depart(void) {
    struct hs_desk *desk = hs_self.desk;
    hs_self.buffer.true_end = 0;
    if (!desk) return;
    uint64_t now_ns = hs_now_ns(), top = hs_buffer_top(&hs_self.buffer);
    if (desk->name_due_ns != UINT64_MAX) hs_thread_read_name(now_ns);
    struct hs_turn turn = hs_begin_turn(now_ns, HS_BRIEF_NS);
    if (turn.is_locked) hs_thread_publish(now_ns);
    uint64_t published = __atomic_exchange_n(&desk->published_bytes, UINT64_MAX, __ATOMIC_RELAXED);
    struct departure departure = {hs_thread_name(), top > published ? top - published : 0};
    if (!turn.is_locked &&
        !hs_defer((struct hs_request){replay_departure, &departure, sizeof departure, NULL, true}))
        hs_ledger_drop_sample(ledger);
    hs_end_turn(turn);
    hs_self.published_bytes = top;
    hs_self.desk = NULL;
    hs_desk_give_up(desk);
}

// The header's words may have been changed by the command, or scribbled on by anything.
static struct hs_policy read_policy(void) {
    struct hs_settings *settings = &hs_process.settings;
    bool is_deferred = HS_LOAD(hs_deferred_settings, ACQUIRE); // pairs with the C API
    const struct hs_header *header = hs_store_header(&ledger->store);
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
        if (!is_enabled) hs_store_notice(&ledger->store, HS_NOTICE_STOPPED);
    }
    return (struct hs_policy){interval, is_enabled, settings->max_rate,
                              HS_LOAD(ledger->allocated_bytes, RELAXED)};
}

uint64_t hs_thread_refill(uint64_t now_ns) {
    const struct hs_policy policy = read_policy();
    if (HS_LIKELY(hs_self.desk))
        return hs_throttle_refill(&hs_self.desk->throttle, &hs_self.buffer, &policy, now_ns);
    // Without a desk every sample is dropped. They are still drawn, so that the loss is counted.
    struct hs_throttle throttle;
    hs_throttle_open(&throttle, &hs_self.buffer, &(struct hs_crowd){0}, now_ns);
    return hs_throttle_refill(&throttle, &hs_self.buffer, &policy, now_ns);
}

// Threads are mostly named early in life, so the name is read less often as they age.
HS_COLD void hs_thread_read_name(uint64_t now_ns) {
    struct hs_desk *desk = hs_self.desk;
    char name[HS_THREAD_NAME_BYTES];
    bool is_known = hs_proc_thread_name(name), is_first = desk->name_due_ns <= desk->arrived_ns;
    if (is_first ? is_known || !hs_self.thread
                 : is_known && memcmp(name, desk->name, sizeof name) != 0) {
        memcpy(desk->name, name, sizeof name);
        desk->is_renamed = true;
        if (desk->memo) hs_memo_clear(desk->memo); // a site is of one thread name
    }
    uint64_t delay_ns =
        (now_ns > desk->arrived_ns ? now_ns - desk->arrived_ns : 0) / 2 + LEAST_NAME_DELAY_NS;
    desk->name_due_ns = now_ns + (delay_ns < HS_SECOND_NS ? delay_ns : HS_SECOND_NS);
}

void hs_thread_publish(uint64_t now_ns) {
    struct hs_desk *desk = hs_self.desk;
    hs_ledger_advance(ledger, now_ns);
    if (HS_UNLIKELY(desk && desk->is_renamed)) {
        hs_self.thread = rename_thread(hs_thread_name());
        desk->is_renamed = false;
    }
    if (HS_LIKELY(desk)) hs_throttle_pool(&desk->throttle, &hs_self.buffer, &threads.crowd, now_ns);
    uint64_t *published = HS_LIKELY(desk) ? &desk->published_bytes : &hs_self.published_bytes;
    uint64_t top = hs_buffer_top(&hs_self.buffer), before = HS_LOAD(*published, RELAXED);
    if (HS_UNLIKELY(top < before)) return;
    HS_STORE(*published, top, RELAXED);
    add_bytes(hs_self.thread, top - before);
}

// Only threads that keep coming back to their stacks get one, and only so many of them.
HS_COLD static void earn_memo(struct hs_desk *desk) {
    if (threads.memo_bytes + HS_MEMO_BYTES > hs_process.settings.max_size_bytes / 32) return;
    desk->memo = hs_map(HS_MEMO_BYTES);
    if (desk->memo) threads.memo_bytes += HS_MEMO_BYTES;
}

__attribute__((noinline)) hs_ref hs_thread_site(const struct hs_stack *stack) {
    struct hs_desk *desk = hs_self.desk;
    hs_ref site = hs_sites_recall(&ledger->sites, stack, hs_self.thread);
    if (!site) return hs_sites_learn(&ledger->sites, stack, hs_self.thread);
    if (desk->memo)
        hs_memo_keep(desk->memo, desk->trail, site);
    else if (++desk->repeats == REPEATS_FOR_A_MEMO)
        earn_memo(desk);
    return site;
}

// A thread that ended without its destructors has left a desk that points at nothing, or at
// another thread's TLS. One that is in its slow path publishes for itself.
void hs_threads_publish_others(void) {
    for (struct hs_desk *desk = hs_desks(); desk; desk = desk->next) {
        uintptr_t owner = (uintptr_t)HS_LOAD(desk->owner, ACQUIRE);
        uint64_t published = HS_LOAD(desk->published_bytes, RELAXED);
        struct hs_self before, self;
        if (!owner || owner == (uintptr_t)&hs_self || !hs_peek(&before, owner, sizeof before) ||
            !hs_peek(&self, owner, sizeof self) || self.desk != desk || before.mode != HS_IN_HOST ||
            self.mode != HS_IN_HOST || self.buffer.end != before.buffer.end)
            continue;
        uint64_t top = hs_buffer_top(&self.buffer);
        if (self.buffer.remaining <= self.buffer.end && top > published &&
            __atomic_compare_exchange_n(&desk->published_bytes, &published, top, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            add_bytes(self.thread, top - published);
    }
}

HS_COLD void hs_thread_ignore(size_t bytes) {
    hs_self.buffer.end += bytes;
    if (hs_process_phase() != HS_NOT_PROFILED) {
        HS_STORE(hs_phase_page->has_missed_blocks, true, SEQ_CST);
        if (hs_process_is_profiled()) hs_ledger_drop_sample(ledger); // it may have looked already
        return;
    }
    hs_buffer_draw(&hs_self.buffer, HS_INTERVAL_OFF);
    hs_self.buffer.true_end = hs_buffer_top(&hs_self.buffer) + (UINT64_C(1) << 40);
}

void hs_thread_join(void) {
    if (hs_self.profile && hs_self.profile != hs_process.profile) {
        uint64_t top = hs_buffer_top(&hs_self.buffer);
        hs_self.buffer = (struct hs_buffer){.end = top};
        hs_self.published_bytes = top;
        hs_self.desk = NULL;
        hs_self.serial = hs_self.thread = 0;
    }
    hs_self.profile = hs_process.profile;
}

void hs_threads_after_fork(void) {
    memset(&threads, 0, sizeof threads);
    hs_deferred_settings = 0;
    hs_desks_after_fork();
    hs_disk_wait_recover(true);
    hs_proc_after_fork();
    hs_listeners_after_fork();
}
