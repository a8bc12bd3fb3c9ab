#include "preload/thread.h"

#include "preload/listeners.h"
#include "preload/lookup.h"
#include "preload/process.h"
#include "sampler/maths.h"

#include <pthread.h>
#include <sys/prctl.h>

enum {
    REPEATS_FOR_A_MEMO = 64,
    DESKS_AT_A_TIME = 8,
    KEYS_A_BLOCK = 32,
    LEAST_NAME_DELAY_NS = 20000
};

static struct hs_ledger *const ledger = &hs_process.ledger;

// Under the ledger's lock.
static struct {
    struct hs_desk *all;
    struct hs_desk *vacant;
    char *spare;
    size_t spare_count;
    uint32_t serials;
    size_t memo_bytes;
    struct hs_crowd crowd;
} desks;

static pthread_key_t farewell_key;
static bool has_farewell_key;

// Other destructors may run after this one, and allocate.
static void say_farewell(void *unused) {
    (void)unused;
    hs_self.is_leaving = true;
    if (hs_self.mode != HS_IN_HOST || !hs_process_is_profiled()) return;
    hs_set_mode(HS_RECORDING);
    hs_float_state floats = hs_float_enter();
    hs_buffer_close(&hs_self.buffer);
    hs_thread_depart();
    hs_float_leave(floats);
    hs_set_mode(HS_IN_HOST);
}

void hs_threads_open(void) {
    has_farewell_key = pthread_key_create(&farewell_key, say_farewell) == 0;
}

static struct hs_desk *take_desk(void) {
    struct hs_desk *desk = desks.vacant;
    if (desk) {
        desks.vacant = desk->next_vacant;
        return desk;
    }
    // Whole cache lines, so that no two threads write to one.
    size_t bytes =
        (sizeof *desk + hs_trail_bytes((uint32_t)hs_process.settings.depth) + 63) / 64 * 64;
    if (!desks.spare_count) {
        desks.spare = hs_map(DESKS_AT_A_TIME * bytes);
        if (!desks.spare) return NULL;
        desks.spare_count = DESKS_AT_A_TIME;
    }
    desk = (struct hs_desk *)desks.spare;
    desks.spare += bytes;
    desks.spare_count--;
    desk->next = desks.all;
    return desks.all = desk;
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

HS_COLD bool hs_thread_arrive(uint64_t now_ns, size_t bytes) {
    bool may_stay = !hs_self.is_leaving && !may_be_setting_key(bytes);
    if (may_stay && !expect_farewell()) hs_self.is_leaving = true, may_stay = false;
    if (!hs_ledger_lock(ledger)) return may_stay;
    if (!hs_self.serial) {
        hs_self.serial = ++desks.serials;
        uint64_t seed = hs_process.seed;
        seed = hs_random(&seed) + hs_self.serial;
        hs_self.buffer.random = hs_random(&seed);
    }
    struct hs_desk *desk = hs_self.desk = take_desk();
    if (desk) {
        desk->owner = &hs_self;
        desk->trail = hs_trail_open(desk + 1, (uint32_t)hs_process.settings.depth);
        if (desk->memo) hs_memo_clear(desk->memo);
        hs_throttle_open(&desk->throttle, &hs_self.buffer, &desks.crowd, now_ns);
        hs_throttle_pool(&desk->throttle, &hs_self.buffer, &desks.crowd, now_ns);
        desk->steps = (struct hs_steps){.random = hs_hash(hs_process.seed, hs_self.serial, 0)};
        desk->arrived_ns = now_ns;
        desk->name_due_ns = hs_self.thread && hs_self.is_leaving ? UINT64_MAX : now_ns;
    }
    hs_ledger_unlock(ledger);
    return may_stay;
}

HS_COLD void hs_thread_depart(void) {
    struct hs_desk *desk = hs_self.desk;
    hs_self.buffer.true_end = 0;
    if (!desk || !hs_ledger_lock(ledger)) return;
    if (desk->name_due_ns != UINT64_MAX) desk->name_due_ns = 0;
    hs_thread_publish(hs_now_ns());
    desk->owner = NULL;
    desk->next_vacant = desks.vacant;
    desks.vacant = desk;
    hs_self.desk = NULL;
    hs_ledger_unlock(ledger);
}

// The header's words may have been changed by the command, or scribbled on by anything.
static struct hs_policy read_policy(void) {
    struct hs_settings *settings = &hs_process.settings;
    const struct hs_header *header = ledger->store.header;
    uint64_t interval = HS_LOAD(header->interval_setting, RELAXED),
             before = HS_LOAD(settings->interval, RELAXED);
    bool is_enabled = !HS_LOAD(header->is_stopped, RELAXED);
    if (interval > HS_MOST_INTERVAL_BYTES && interval != HS_INTERVAL_EXACT) interval = before;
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

static struct hs_thread *thread_at(hs_ref ref) {
    return hs_store_at(&ledger->store, ref);
}

// Threads are mostly named early in life, so the name is read less often as they age.
HS_COLD static void read_name(struct hs_desk *desk, uint64_t now_ns) {
    char name[HS_THREAD_NAME_BYTES] = {0};
    HS_SYSCALL(prctl, PR_GET_NAME, name);
    hs_ref ref = hs_ledger_thread(ledger, name);
    if (ref && ref != hs_self.thread) {
        if (hs_self.thread) thread_at(hs_self.thread)->threads--;
        thread_at(ref)->threads++;
        hs_self.thread = ref;
        if (desk->memo) hs_memo_clear(desk->memo);
    }
    uint64_t delay_ns = (now_ns - desk->arrived_ns) / 2 + LEAST_NAME_DELAY_NS;
    desk->name_due_ns = now_ns + (delay_ns < HS_SECOND_NS ? delay_ns : HS_SECOND_NS);
}

static void publish_bytes(struct hs_self *thread, uint64_t top) {
    if (HS_UNLIKELY(top < thread->published_bytes)) return;
    uint64_t bytes = top - thread->published_bytes;
    thread->published_bytes = top;
    HS_STORE(ledger->allocated_bytes, ledger->allocated_bytes + bytes, RELAXED);
    ledger->store.header->allocated_bytes = ledger->allocated_bytes;
    if (HS_LIKELY(thread->thread)) thread_at(thread->thread)->allocated_bytes += bytes;
}

void hs_thread_publish(uint64_t now_ns) {
    struct hs_desk *desk = hs_self.desk;
    hs_ledger_advance(ledger, now_ns);
    if (HS_UNLIKELY(desk && now_ns >= desk->name_due_ns)) read_name(desk, now_ns);
    if (HS_LIKELY(desk)) hs_throttle_pool(&desk->throttle, &hs_self.buffer, &desks.crowd, now_ns);
    publish_bytes(&hs_self, hs_buffer_top(&hs_self.buffer));
}

// Only threads that keep coming back to their stacks get one, and only so many of them.
HS_COLD static void earn_memo(struct hs_desk *desk) {
    if (desks.memo_bytes + HS_MEMO_BYTES > hs_process.settings.max_size_bytes / 32) return;
    desk->memo = hs_map(HS_MEMO_BYTES);
    if (desk->memo) desks.memo_bytes += HS_MEMO_BYTES;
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
__attribute__((no_sanitize("thread"))) void hs_threads_publish_others(void) {
    for (struct hs_desk *desk = desks.all; desk; desk = desk->next) {
        struct hs_self *owner = desk->owner;
        if (!owner || owner == &hs_self || !hs_is_readable((uintptr_t)owner) ||
            !hs_is_readable((uintptr_t)(owner + 1) - 1) || owner->desk != desk)
            continue;
        uint64_t end = HS_LOAD(owner->buffer.end, ACQUIRE),
                 remaining = HS_LOAD(owner->buffer.remaining, ACQUIRE);
        if (HS_LOAD(owner->mode, ACQUIRE) == HS_IN_HOST && remaining <= end &&
            end == HS_LOAD(owner->buffer.end, RELAXED))
            publish_bytes(owner, end - remaining);
    }
}

HS_COLD void hs_thread_ignore(size_t bytes) {
    hs_self.buffer.end += bytes;
    if (hs_process_is_preparing()) return;
    hs_buffer_draw(&hs_self.buffer, HS_INTERVAL_OFF);
    hs_self.buffer.true_end = hs_buffer_top(&hs_self.buffer) + (UINT64_C(1) << 40);
}

void hs_threads_after_fork(void) {
    memset(&desks, 0, sizeof desks);
    hs_listeners_after_fork();
    uint64_t top = hs_buffer_top(&hs_self.buffer);
    hs_self.buffer = (struct hs_buffer){.end = top};
    hs_self.published_bytes = top;
    hs_self.desk = NULL;
    hs_self.serial = hs_self.thread = 0;
}
