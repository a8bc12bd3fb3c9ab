#include "preload/api/listeners.h"

#include "preload/runtime/thread.h"

#include <pthread.h>

#define MOST_STEP_BYTES (UINT64_C(1) << 40)

_Static_assert((int)HS_RELEASE_FREED == HEAPSIEVE_FREED &&
                   (int)HS_RELEASE_DROPPED == HEAPSIEVE_DROPPED &&
                   (int)HS_RELEASE_REMOVED == HEAPSIEVE_REMOVED,
               "heapsieve.h has the same numbers");

enum state { VACANT, TAKEN, RETIRED }; // the last once its attachments are

struct listener {
    struct heapsieve_listener calls;
    int64_t id; // zero unless it is listening
    uint64_t holds;
    enum state state;
    bool is_in_call;
    uint64_t reported_bytes; // these two under the recorder's lock
    uint32_t reported_epochs;
};

static struct listener listeners[HS_MOST_LISTENERS];
static int64_t last_id;

static void let_go(struct listener *listener) {
    __atomic_fetch_sub(&listener->holds, 1, __ATOMIC_RELEASE); // pairs with find_dismissal
}

// Returns its id, or zero and no hold if it is not listening.
static int64_t hold(struct listener *listener) {
    if (!HS_LOAD(listener->id, RELAXED)) return 0;
    __atomic_fetch_add(&listener->holds, 1, __ATOMIC_SEQ_CST);
    int64_t id = HS_LOAD(listener->id, SEQ_CST);
    if (!id) let_go(listener);
    return id;
}

static struct heapsieve_sample public_sample(const struct hs_attachment *attachment) {
    return (struct heapsieve_sample){sizeof(struct heapsieve_sample),
                                     (void *)(attachment->address & ~(HS_POOL_BIT | HS_PYTHON_BIT)),
                                     attachment->size_bytes, attachment->count};
}

// What a callback must not disturb. It must not make malloc a cancellation point either, nor hide
// from an outer hook that an inner one has counted its block.
struct callback {
    struct hs_guard *guard;
    uint32_t profile;
    int hosts_errno;
    int cancel_state;
    uintptr_t last_block;
    bool is_nested;
};

static struct callback begin_callback(struct hs_guard *guard) {
    struct callback callback = {guard, hs_self.profile,    errno,
                                0,     hs_self.last_block, hs_self.is_in_callback};
    hs_self.is_in_callback = true;
    hs_leave(*guard);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &callback.cancel_state);
    return callback;
}

// Returns false, and stays outside, if the callback has forked and this is the child.
static bool end_callback(struct callback callback) {
    pthread_setcancelstate(callback.cancel_state, NULL);
    bool is_inside = hs_enter(callback.guard);
    hs_self.is_in_callback = callback.is_nested;
    hs_self.last_block = callback.last_block;
    errno = callback.hosts_errno;
    if (is_inside && hs_self.profile != callback.profile) hs_leave(*callback.guard);
    return is_inside && hs_self.profile == callback.profile;
}

#define CALL_BACK(guard, call)                            \
    __extension__({                                       \
        struct callback callback = begin_callback(guard); \
        call;                                             \
        end_callback(callback);                           \
    })

// Ends the attachment's hold.
static bool release(struct hs_guard *guard, const struct hs_attachment *attachment) {
    struct listener *listener = &listeners[attachment->owner];
    const struct heapsieve_listener *calls = &listener->calls;
    struct heapsieve_sample sample = public_sample(attachment);
    if (calls->on_release &&
        !CALL_BACK(guard, calls->on_release(calls->context, &sample, attachment->data,
                                            (int)attachment->reason)))
        return false;
    let_go(listener);
    return true;
}

// A callback that is due, as found under the recorder's lock.
struct pending {
    struct hs_attachment attachment; // to give back, unless its reason is HS_NOT_RELEASED
    struct listener *observer;
    void (*report)(void *context, uint64_t bytes);
    uint64_t bytes;
    void (*on_removed)(void *context);
    void *context;
};

static bool find_change(struct listener *listener, struct pending *pending) {
    if (!hold(listener)) return false;
    const struct heapsieve_listener *calls = &listener->calls;
    uint64_t live = hs_recorder_live_bytes(recorder), reported = listener->reported_bytes;
    bool is_reset = calls->on_reset && listener->reported_epochs != recorder->timeline.epochs;
    pending->bytes = is_reset ? live : live > reported ? live - reported : reported - live;
    pending->report = is_reset          ? calls->on_reset
                      : live > reported ? calls->on_increase
                                        : calls->on_decrease;
    bool is_due = !HS_LOAD(listener->is_in_call, ACQUIRE) &&
                  (is_reset || (pending->bytes && pending->bytes >= calls->threshold_bytes));
    if (is_due) {
        listener->reported_bytes = live;
        listener->reported_epochs = recorder->timeline.epochs;
    }
    if (!is_due || !pending->report) {
        let_go(listener);
        return false;
    }
    HS_STORE(listener->is_in_call, true, RELAXED);
    pending->observer = listener;
    return true;
}

static bool find_removal(struct pending *pending) {
    for (struct listener *each = listeners; each < listeners + HS_MOST_LISTENERS; each++) {
        if (HS_LOAD(each->state, RELAXED) != RETIRED || HS_LOAD(each->holds, SEQ_CST)) continue;
        *pending =
            (struct pending){.on_removed = each->calls.on_removed, .context = each->calls.context};
        __atomic_fetch_sub(&hs_process.threads.listeners, 1, __ATOMIC_RELAXED);
        HS_STORE(each->state, VACANT, RELEASE); // pairs with hs_listeners_add
        return true;
    }
    return false;
}

// Observers get one call, since what they allocate may be a change to tell them of.
static bool find_pending_call(uint32_t *place, struct pending *pending) {
    *pending = (struct pending){0};
    struct hs_update update = hs_begin_update(hs_now_ns(), HS_SHORT_TIMEOUT_NS);
    bool is_found =
        update.is_locked && hs_attachments_take(&recorder->attachments, &pending->attachment);
    while (update.is_locked && !is_found && *place < HS_MOST_LISTENERS)
        is_found = find_change(&listeners[(*place)++], pending);
    is_found = is_found || (update.is_locked && find_removal(pending));
    hs_end_update(update);
    return is_found;
}

static bool make_call(struct hs_guard *guard, const struct pending *pending) {
    if (pending->attachment.reason != HS_NOT_RELEASED) return release(guard, &pending->attachment);
    if (!pending->observer)
        return !pending->on_removed || CALL_BACK(guard, pending->on_removed(pending->context));
    if (!CALL_BACK(guard, pending->report(pending->observer->calls.context, pending->bytes)))
        return false;
    HS_STORE(pending->observer->is_in_call, false, RELEASE); // pairs with find_change
    let_go(pending->observer);
    return true;
}

static void catch_up(void) {
    struct hs_guard guard;
    if (hs_self.is_in_callback || !hs_enter(&guard)) return;
    struct pending pending;
    for (uint32_t place = 0; find_pending_call(&place, &pending);)
        if (!make_call(&guard, &pending)) return;
    hs_leave(guard);
}

// By now the sample may have been thinned away, or the listener removed. Without memory for the
// attachment, it comes back with a reason.
static void attach(void *data) {
    struct hs_attachment *attachment = data;
    bool is_listening = HS_LOAD(listeners[attachment->owner].id, SEQ_CST);
    uint32_t number = is_listening ? hs_live_find(&recorder->live, attachment->address) : 0,
             loose = 0;
    enum hs_release reason = is_listening ? HS_RELEASE_DROPPED : HS_RELEASE_REMOVED;
    if (!hs_attachments_add(&recorder->attachments,
                            number ? &hs_live_extend(&recorder->live, number)->attachments : &loose,
                            *attachment))
        attachment->reason = reason;
    hs_attachments_retire_all(&recorder->attachments, &loose, reason);
}

static bool show_sample(struct hs_guard *guard, struct hs_attachment attachment) {
    struct listener *listener = &listeners[attachment.owner];
    const struct heapsieve_listener *calls = &listener->calls;
    if (!hold(listener)) return true;
    if (!calls->on_sample && !calls->on_release) {
        let_go(listener);
        return true;
    }
    struct heapsieve_sample sample = public_sample(&attachment);
    if (calls->on_sample &&
        !CALL_BACK(guard, attachment.data = calls->on_sample(calls->context, &sample)))
        return false;
    // The hold passes to the attachment.
    if (!hs_submit(HS_REQUEST(attach, attachment, HS_MAY_DROP)))
        attachment.reason = HS_RELEASE_DROPPED;
    return attachment.reason == HS_NOT_RELEASED || release(guard, &attachment);
}

// All steps are taken before any callback can allocate.
static bool inspect(struct hs_guard *guard, uintptr_t address, size_t bytes) {
    struct hs_inspection *inspection = &hs_self.data->inspection;
    double counts[HS_MOST_LISTENERS] = {0};
    int64_t ids[HS_MOST_LISTENERS];
    for (uint32_t i = 0; i < HS_MOST_LISTENERS; i++) {
        ids[i] = hold(&listeners[i]);
        if (ids[i] && listeners[i].calls.on_inspect)
            counts[i] = hs_inspection_take(inspection, i, ids[i], listeners[i].calls.step_bytes,
                                           &hs_self.buffer, bytes);
        else
            inspection->of[i].listener = 0;
        if (ids[i]) let_go(&listeners[i]);
    }
    hs_inspection_limit(inspection, &hs_self.buffer);
    for (uint32_t i = 0; i < HS_MOST_LISTENERS; i++) {
        const struct heapsieve_listener *calls = &listeners[i].calls;
        int64_t id = counts[i] > 0 ? hold(&listeners[i]) : 0;
        struct heapsieve_sample sample =
            public_sample(&(struct hs_attachment){address, bytes, counts[i], .owner = i});
        if (id && id == ids[i] && !CALL_BACK(guard, calls->on_inspect(calls->context, &sample)))
            return false;
        if (id) let_go(&listeners[i]);
    }
    return true;
}

static void on_block(uintptr_t address, size_t bytes, double count) {
    struct hs_guard guard;
    if (!hs_enter(&guard)) return;
    if (hs_self.is_in_callback) {
        if (hs_self.data) hs_inspection_limit(&hs_self.data->inspection, &hs_self.buffer);
        hs_leave(guard);
        return;
    }
    if (hs_self.data && !inspect(&guard, address, bytes)) return;
    for (uint32_t i = 0; i < HS_MOST_LISTENERS && count > 0; i++)
        if (!show_sample(&guard, (struct hs_attachment){address, bytes, count, .owner = i})) return;
    hs_leave(guard);
    catch_up();
}

static void after_fork(void) {
    memset(listeners, 0, sizeof listeners);
}

static const struct hs_listener_calls listener_calls = {on_block, catch_up, after_fork};

int64_t hs_listeners_add(const struct heapsieve_listener *listener, size_t struct_bytes) {
    struct heapsieve_listener calls = {0};
    if (!listener) return -EINVAL;
    memcpy(&calls, listener, struct_bytes < sizeof calls ? struct_bytes : sizeof calls);
    for (size_t i = sizeof calls; i < struct_bytes; i++)
        if (((const char *)listener)[i]) return -ENOTSUP;
    if (calls.on_inspect && (!calls.step_bytes || calls.step_bytes > MOST_STEP_BYTES))
        return -EINVAL;
    struct hs_guard guard;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    int64_t result = -ENOSPC;
    for (struct listener *each = listeners; each < listeners + HS_MOST_LISTENERS && result < 0;
         each++) {
        if (!__atomic_compare_exchange_n(&each->state, &(enum state){VACANT}, TAKEN, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        HS_STORE(hs_page_owners.holds_hosts_pointers, true, RELAXED);
        each->calls = calls;
        each->reported_bytes = 0;
        each->reported_epochs = HS_LOAD(recorder->timeline.epochs, RELAXED);
        HS_STORE(hs_process.listener_calls, &listener_calls, RELAXED);
        __atomic_fetch_add(&hs_process.threads.listeners, 1, __ATOMIC_RELEASE);
        result = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
        HS_STORE(each->id, result, SEQ_CST); // pairs with hold
    }
    hs_buffer_close(&hs_self.buffer);
    hs_leave(guard);
    return result;
}

// HS_MOST_LISTENERS, which owns no attachment, if there is none.
static uint32_t place_of(int64_t id) {
    uint32_t place = id > 0 ? 0 : HS_MOST_LISTENERS;
    while (place < HS_MOST_LISTENERS && HS_LOAD(listeners[place].id, RELAXED) != id) place++;
    return place;
}

// NULL if the sample has none of that listener's.
static uint32_t *link_to_attachment(uint32_t number, uint32_t place) {
    if (!hs_live_read(&recorder->live, number).attachments) return NULL;
    uint32_t *link = hs_attachments_find(
        &recorder->attachments, &hs_live_extra_at(&recorder->live, number)->attachments, place);
    return *link ? link : NULL;
}

static void retire_attachments(void *data) {
    uint32_t place = *(uint32_t *)data;
    for (uint32_t number = 1;
         HS_LOAD(listeners[place].holds, SEQ_CST) && number <= recorder->live.highest; number++) {
        uint32_t *link = link_to_attachment(number, place);
        if (link) hs_attachments_retire(&recorder->attachments, link, HS_RELEASE_REMOVED);
    }
    HS_STORE(listeners[place].state, RETIRED, RELAXED);
}

int hs_listeners_remove(int64_t id) {
    struct hs_guard guard;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    uint32_t place = place_of(id);
    bool is_found = place < HS_MOST_LISTENERS &&
                    __atomic_compare_exchange_n(&listeners[place].id, &id, 0, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    if (is_found) hs_submit(HS_REQUEST(retire_attachments, place, HS_MUST_KEEP));
    hs_leave(guard);
    catch_up();
    return is_found ? 0 : -ENOENT;
}

static void unpin(void *data) {
    hs_attachments_unpin(&recorder->attachments, *(uint32_t *)data);
}

// Finds the next sample after `number` and up to `last`, which is fixed at the first call, since
// the visitor may add samples. Returns 1 if there is one, with its attachment's number in `next`.
static int find_sample(int64_t id, uint32_t *number, uint32_t *last, struct hs_attachment *found) {
    struct hs_update update = hs_begin_update(hs_now_ns(), HS_LONG_TIMEOUT_NS);
    int result = update.is_locked ? 0 : -EBUSY;
    if (update.is_locked && !*number) *last = recorder->live.highest;
    while (!result && *number < *last) {
        const struct hs_live_sample *live = hs_live_at(&recorder->live, ++*number);
        if (!live->address) continue;
        const uint32_t *link = link_to_attachment(*number, place_of(id));
        uint32_t attachment = link ? *link : 0;
        struct hs_live_extra extra = hs_live_read(&recorder->live, *number);
        *found = (struct hs_attachment){
            live->address, extra.size_bytes, extra.count,
            attachment ? recorder->attachments.all[attachment].data : NULL, .next = attachment};
        if (attachment) hs_attachments_pin(&recorder->attachments, attachment);
        result = 1;
    }
    hs_end_update(update);
    return result;
}

int hs_listeners_walk(int64_t id, heapsieve_visitor *visit, void *context) {
    struct hs_guard guard;
    if (!visit) return -EINVAL;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    int result = id && place_of(id) == HS_MOST_LISTENERS ? -ENOENT : 0;
    struct hs_attachment found = {0};
    for (uint32_t number = 0, last = 0;
         !result && (result = find_sample(id, &number, &last, &found)) > 0;) {
        struct heapsieve_sample sample = public_sample(&found);
        if (!CALL_BACK(&guard, result = visit(context, &sample, found.data))) return -EBUSY;
        if (found.next) hs_submit(HS_REQUEST(unpin, found.next, HS_MUST_KEEP));
    }
    hs_leave(guard);
    catch_up();
    return result;
}
