#include "preload/api/listeners.h"

#include "preload/runtime/thread.h"

#include <pthread.h>

#define MOST_STEP_BYTES (UINT64_C(1) << 40)

_Static_assert((int)HS_FATE_FREED == HEAPSIEVE_FREED && (int)HS_FATE_DROPPED == HEAPSIEVE_DROPPED &&
                   (int)HS_FATE_REMOVED == HEAPSIEVE_REMOVED,
               "a fate is passed on as a reason");

enum state { VACANT, TAKEN, RETIRED }; // the last once its notes are

struct listener {
    struct heapsieve_listener calls;
    int64_t id; // zero unless it is listening
    uint64_t holds;
    enum state state;
    bool is_being_told;
    uint64_t told_bytes; // these two under the ledger's lock
    uint32_t told_epochs;
};

uint32_t hs_listener_count;

static struct hs_ledger *const ledger = &hs_process.ledger;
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

static struct heapsieve_sample public_sample(const struct hs_note *note) {
    return (struct heapsieve_sample){sizeof(struct heapsieve_sample),
                                     (void *)(note->address & ~HS_POOL_BIT), note->size_bytes,
                                     note->count};
}

// What a callback must not disturb. It must not make malloc a cancellation point either, nor hide
// from an outer hook that an inner one has counted its block.
struct callback {
    hs_float_state *floats;
    uint32_t profile;
    int hosts_errno;
    int cancel_state;
    uintptr_t last_block;
    bool is_nested;
};

static struct callback step_out(hs_float_state *floats) {
    struct callback callback = {floats, hs_self.profile,    errno,
                                0,      hs_self.last_block, hs_self.is_in_callback};
    hs_self.is_in_callback = true;
    hs_leave(*floats);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &callback.cancel_state);
    return callback;
}

// Returns false, and stays outside, if the callback has forked and this is the child.
static bool step_in(struct callback callback) {
    pthread_setcancelstate(callback.cancel_state, NULL);
    bool is_inside = hs_enter(callback.floats);
    hs_self.is_in_callback = callback.is_nested;
    hs_self.last_block = callback.last_block;
    errno = callback.hosts_errno;
    if (is_inside && hs_self.profile != callback.profile) hs_leave(*callback.floats);
    return is_inside && hs_self.profile == callback.profile;
}

#define CALL_BACK(floats, call)                      \
    __extension__({                                  \
        struct callback callback = step_out(floats); \
        call;                                        \
        step_in(callback);                           \
    })

// Ends the note's hold.
static bool give_back(hs_float_state *floats, const struct hs_note *note) {
    struct listener *listener = &listeners[note->owner];
    const struct heapsieve_listener *calls = &listener->calls;
    struct heapsieve_sample sample = public_sample(note);
    if (calls->on_release &&
        !CALL_BACK(floats, calls->on_release(calls->context, &sample, note->data, (int)note->fate)))
        return false;
    let_go(listener);
    return true;
}

// A call that is owed, as found under the ledger's lock.
struct debt {
    struct hs_note note; // to give back, unless its fate is HS_FATE_LIVE
    struct listener *observer;
    void (*tell)(void *context, uint64_t bytes);
    uint64_t bytes;
    void (*on_removed)(void *context);
    void *context;
};

static bool find_change(struct listener *listener, struct debt *debt) {
    if (!hold(listener)) return false;
    const struct heapsieve_listener *calls = &listener->calls;
    uint64_t live = hs_ledger_live_bytes(ledger), told = listener->told_bytes;
    bool is_reset = calls->on_reset && listener->told_epochs != ledger->timeline.epochs;
    debt->bytes = is_reset ? live : live > told ? live - told : told - live;
    debt->tell = is_reset ? calls->on_reset : live > told ? calls->on_increase : calls->on_decrease;
    bool is_due = !HS_LOAD(listener->is_being_told, ACQUIRE) &&
                  (is_reset || (debt->bytes && debt->bytes >= calls->threshold_bytes));
    if (is_due) {
        listener->told_bytes = live;
        listener->told_epochs = ledger->timeline.epochs;
    }
    if (!is_due || !debt->tell) {
        let_go(listener);
        return false;
    }
    HS_STORE(listener->is_being_told, true, RELAXED);
    debt->observer = listener;
    return true;
}

static bool find_dismissal(struct debt *debt) {
    for (struct listener *each = listeners; each < listeners + HS_MOST_LISTENERS; each++) {
        if (HS_LOAD(each->state, RELAXED) != RETIRED || HS_LOAD(each->holds, SEQ_CST)) continue;
        *debt = (struct debt){.on_removed = each->calls.on_removed, .context = each->calls.context};
        __atomic_fetch_sub(&hs_listener_count, 1, __ATOMIC_RELAXED);
        HS_STORE(each->state, VACANT, RELEASE); // pairs with hs_listeners_add
        return true;
    }
    return false;
}

// Observers get one turn, since what they allocate may be a change to tell them of.
static bool find_debt(uint32_t *place, struct debt *debt) {
    *debt = (struct debt){0};
    struct hs_turn turn = hs_begin_turn(hs_now_ns(), HS_BRIEF_NS);
    bool is_found = turn.is_locked && hs_notes_take(&ledger->notes, &debt->note);
    while (turn.is_locked && !is_found && *place < HS_MOST_LISTENERS)
        is_found = find_change(&listeners[(*place)++], debt);
    is_found = is_found || (turn.is_locked && find_dismissal(debt));
    hs_end_turn(turn);
    return is_found;
}

static bool pay(hs_float_state *floats, const struct debt *debt) {
    if (debt->note.fate != HS_FATE_LIVE) return give_back(floats, &debt->note);
    if (!debt->observer)
        return !debt->on_removed || CALL_BACK(floats, debt->on_removed(debt->context));
    if (!CALL_BACK(floats, debt->tell(debt->observer->calls.context, debt->bytes))) return false;
    HS_STORE(debt->observer->is_being_told, false, RELEASE); // pairs with find_change
    let_go(debt->observer);
    return true;
}

HS_COLD void hs_listeners_catch_up(void) {
    hs_float_state floats;
    if (hs_self.is_in_callback || !hs_enter(&floats)) return;
    struct debt debt;
    for (uint32_t place = 0; find_debt(&place, &debt);)
        if (!pay(&floats, &debt)) return;
    hs_leave(floats);
}

// By now the sample may have been thinned away, or the listener removed. Without memory for the
// note, it comes back with a fate.
static void attach(void *data, const struct hs_stack *unused) {
    (void)unused;
    struct hs_note *note = data;
    bool is_listening = HS_LOAD(listeners[note->owner].id, SEQ_CST);
    uint32_t number = is_listening ? hs_live_find(&ledger->live, note->address) : 0, loose = 0;
    enum hs_fate fate = is_listening ? HS_FATE_DROPPED : HS_FATE_REMOVED;
    if (!hs_notes_attach(&ledger->notes,
                         number ? &hs_live_block(&ledger->live, number)->notes : &loose, *note))
        note->fate = fate;
    hs_notes_retire_all(&ledger->notes, &loose, fate);
}

static bool show_sample(hs_float_state *floats, struct hs_note note) {
    struct listener *listener = &listeners[note.owner];
    const struct heapsieve_listener *calls = &listener->calls;
    if (!hold(listener)) return true;
    if (!calls->on_sample && !calls->on_release) {
        let_go(listener);
        return true;
    }
    struct heapsieve_sample sample = public_sample(&note);
    if (calls->on_sample &&
        !CALL_BACK(floats, note.data = calls->on_sample(calls->context, &sample)))
        return false;
    // The hold passes to the note.
    if (!hs_submit((struct hs_request){attach, &note, sizeof note, NULL, true}))
        note.fate = HS_FATE_DROPPED;
    return note.fate == HS_FATE_LIVE || give_back(floats, &note);
}

// All steps are taken before any callback can allocate.
static bool inspect(hs_float_state *floats, uintptr_t address, size_t bytes) {
    struct hs_steps *steps = &hs_self.desk->steps;
    double counts[HS_MOST_LISTENERS] = {0};
    int64_t ids[HS_MOST_LISTENERS];
    for (uint32_t i = 0; i < HS_MOST_LISTENERS; i++) {
        ids[i] = hold(&listeners[i]);
        if (ids[i] && listeners[i].calls.on_inspect)
            counts[i] = hs_steps_take(steps, i, ids[i], listeners[i].calls.step_bytes,
                                      &hs_self.buffer, bytes);
        else
            steps->of[i].listener = 0;
        if (ids[i]) let_go(&listeners[i]);
    }
    hs_steps_limit(steps, &hs_self.buffer);
    for (uint32_t i = 0; i < HS_MOST_LISTENERS; i++) {
        const struct heapsieve_listener *calls = &listeners[i].calls;
        int64_t id = counts[i] > 0 ? hold(&listeners[i]) : 0;
        struct heapsieve_sample sample =
            public_sample(&(struct hs_note){address, bytes, counts[i], .owner = i});
        if (id && id == ids[i] && !CALL_BACK(floats, calls->on_inspect(calls->context, &sample)))
            return false;
        if (id) let_go(&listeners[i]);
    }
    return true;
}

HS_COLD void hs_listeners_see_block(uintptr_t address, size_t bytes, double count) {
    hs_float_state floats;
    if (!hs_enter(&floats)) return;
    if (hs_self.is_in_callback) {
        if (hs_self.desk) hs_steps_limit(&hs_self.desk->steps, &hs_self.buffer);
        hs_leave(floats);
        return;
    }
    if (hs_self.desk && !inspect(&floats, address, bytes)) return;
    for (uint32_t i = 0; i < HS_MOST_LISTENERS && count > 0; i++)
        if (!show_sample(&floats, (struct hs_note){address, bytes, count, .owner = i})) return;
    hs_leave(floats);
    hs_listeners_catch_up();
}

void hs_listeners_after_fork(void) {
    if (!hs_listener_count) return;
    memset(listeners, 0, sizeof listeners);
    HS_STORE(hs_listener_count, 0, RELAXED);
}

int64_t hs_listeners_add(const struct heapsieve_listener *listener, size_t struct_bytes) {
    struct heapsieve_listener calls = {0};
    if (!listener) return -EINVAL;
    memcpy(&calls, listener, struct_bytes < sizeof calls ? struct_bytes : sizeof calls);
    for (size_t i = sizeof calls; i < struct_bytes; i++)
        if (((const char *)listener)[i]) return -ENOTSUP;
    if (calls.on_inspect && (!calls.step_bytes || calls.step_bytes > MOST_STEP_BYTES))
        return -EINVAL;
    hs_float_state floats;
    if (!hs_enter(&floats)) return hs_failure_to_enter();
    int64_t result = -ENOSPC;
    for (struct listener *each = listeners; each < listeners + HS_MOST_LISTENERS && result < 0;
         each++) {
        if (!__atomic_compare_exchange_n(&each->state, &(enum state){VACANT}, TAKEN, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        each->calls = calls;
        each->told_bytes = 0;
        each->told_epochs = HS_LOAD(ledger->timeline.epochs, RELAXED);
        __atomic_fetch_add(&hs_listener_count, 1, __ATOMIC_RELAXED);
        result = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
        HS_STORE(each->id, result, SEQ_CST); // pairs with hold
    }
    hs_buffer_close(&hs_self.buffer);
    hs_leave(floats);
    return result;
}

// HS_MOST_LISTENERS, which owns no note, if there is none.
static uint32_t place_of(int64_t id) {
    uint32_t place = id > 0 ? 0 : HS_MOST_LISTENERS;
    while (place < HS_MOST_LISTENERS && HS_LOAD(listeners[place].id, RELAXED) != id) place++;
    return place;
}

static uint32_t *link_to_note(uint32_t number, uint32_t place) {
    return hs_notes_find(&ledger->notes, &hs_live_block(&ledger->live, number)->notes, place);
}

static void retire_notes(void *data, const struct hs_stack *unused) {
    (void)unused;
    uint32_t place = *(uint32_t *)data;
    for (uint32_t number = 1;
         HS_LOAD(listeners[place].holds, SEQ_CST) && number <= ledger->live.highest; number++) {
        uint32_t *link = link_to_note(number, place);
        if (*link) hs_notes_retire(&ledger->notes, link, HS_FATE_REMOVED);
    }
    HS_STORE(listeners[place].state, RETIRED, RELAXED);
}

int hs_listeners_remove(int64_t id) {
    hs_float_state floats;
    if (!hs_enter(&floats)) return hs_failure_to_enter();
    uint32_t place = place_of(id);
    bool is_found = place < HS_MOST_LISTENERS &&
                    __atomic_compare_exchange_n(&listeners[place].id, &id, 0, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    if (is_found) hs_submit((struct hs_request){retire_notes, &place, sizeof place, NULL, false});
    hs_leave(floats);
    hs_listeners_catch_up();
    return is_found ? 0 : -ENOENT;
}

static void unpin(void *data, const struct hs_stack *unused) {
    (void)unused;
    hs_notes_unpin(&ledger->notes, *(uint32_t *)data);
}

// Finds the next block after `number` and up to `last`, which is fixed at the first call, since the
// visitor may add samples. Returns 1 if there is one, with its note's number in `next`.
static int find_block(int64_t id, uint32_t *number, uint32_t *last, struct hs_note *found) {
    struct hs_turn turn = hs_begin_turn(hs_now_ns(), HS_PATIENT_NS);
    int result = turn.is_locked ? 0 : -EBUSY;
    if (turn.is_locked && !*number) *last = ledger->live.highest;
    while (!result && *number < *last) {
        const struct hs_block *block = hs_live_block(&ledger->live, ++*number);
        if (!block->address) continue;
        uint32_t note = *link_to_note(*number, place_of(id));
        *found = (struct hs_note){block->address, block->size_bytes, block->count,
                                  note ? ledger->notes.all[note].data : NULL, .next = note};
        if (note) hs_notes_pin(&ledger->notes, note);
        result = 1;
    }
    hs_end_turn(turn);
    return result;
}

int hs_listeners_walk(int64_t id, heapsieve_visitor *visit, void *context) {
    hs_float_state floats;
    if (!visit) return -EINVAL;
    if (!hs_enter(&floats)) return hs_failure_to_enter();
    int result = id && place_of(id) == HS_MOST_LISTENERS ? -ENOENT : 0;
    struct hs_note found = {0};
    for (uint32_t number = 0, last = 0;
         !result && (result = find_block(id, &number, &last, &found)) > 0;) {
        struct heapsieve_sample sample = public_sample(&found);
        if (!CALL_BACK(&floats, result = visit(context, &sample, found.data))) return -EBUSY;
        if (found.next)
            hs_submit((struct hs_request){unpin, &found.next, sizeof found.next, NULL, false});
    }
    hs_leave(floats);
    hs_listeners_catch_up();
    return result;
}
