#include "preload/listeners.h"

#include "preload/thread.h"

#define MOST_STEP_BYTES (UINT64_C(1) << 40)

_Static_assert((int)HS_FATE_FREED == HEAPSIEVE_FREED && (int)HS_FATE_DROPPED == HEAPSIEVE_DROPPED &&
                   (int)HS_FATE_REMOVED == HEAPSIEVE_REMOVED,
               "a fate is passed on as a reason");

struct listener {
    struct heapsieve_listener calls;
    int64_t id; // zero once removed
    uint64_t holds;
    uint64_t told_bytes;
    uint32_t told_epochs;
    bool is_taken;
    bool is_being_told;
};

uint32_t hs_listener_count;

static struct hs_ledger *const ledger = &hs_process.ledger;
static struct listener listeners[HS_MOST_LISTENERS];
static int64_t last_id;

// Returns the callbacks, for use without the lock.
static struct heapsieve_listener begin_call(struct hs_errand *errand, struct listener *listener) {
    struct heapsieve_listener calls = listener->calls;
    listener->holds++;
    hs_errand_step_out(errand);
    return calls;
}

static bool end_call(struct hs_errand *errand, struct listener *listener) {
    if (hs_errand_step_in(errand)) listener->holds--;
    return errand->is_inside;
}

static void give_back(struct hs_errand *errand, const struct hs_note *note) {
    struct listener *listener = &listeners[note->owner];
    listener->holds--;
    if (!listener->calls.on_release) return;
    struct heapsieve_sample sample = hs_public_sample(note->address, note->size_bytes, note->count);
    struct heapsieve_listener calls = begin_call(errand, listener);
    calls.on_release(calls.context, &sample, note->data, (int)note->fate);
    end_call(errand, listener);
}

static void tell_size(struct hs_errand *errand, struct listener *listener) {
    if (!listener->id || listener->is_being_told) return;
    uint64_t live = hs_ledger_live_bytes(ledger), told = listener->told_bytes;
    uint64_t bytes = live > told ? live - told : told - live;
    void (*tell)(void *, uint64_t) =
        live > told ? listener->calls.on_increase : listener->calls.on_decrease;
    if (listener->calls.on_reset && listener->told_epochs != ledger->timeline.epochs) {
        tell = listener->calls.on_reset;
        bytes = live;
    } else if (!bytes || bytes < listener->calls.threshold_bytes) {
        return;
    }
    listener->told_bytes = live;
    listener->told_epochs = ledger->timeline.epochs;
    if (!tell) return;
    listener->is_being_told = true;
    tell(begin_call(errand, listener).context, bytes);
    if (end_call(errand, listener)) listener->is_being_told = false;
}

// Frees the place of one removed listener that nothing holds, if there is one.
static bool dismiss_one(struct hs_errand *errand) {
    for (struct listener *each = listeners; each < listeners + HS_MOST_LISTENERS; each++) {
        if (!each->is_taken || each->id || each->holds) continue;
        struct heapsieve_listener calls = each->calls;
        each->is_taken = false;
        HS_STORE(hs_listener_count, hs_listener_count - 1, RELAXED);
        hs_errand_step_out(errand);
        if (calls.on_removed) calls.on_removed(calls.context);
        hs_errand_step_in(errand);
        return true;
    }
    return false;
}

// Observers get one turn, since what they allocate may be a change to tell them of.
void hs_listeners_end_errand(struct hs_errand *errand) {
    for (uint32_t place = 0; errand->is_inside && !errand->is_nested;) {
        struct hs_note note;
        if (hs_notes_take(&ledger->notes, &note))
            give_back(errand, &note);
        else if (place < HS_MOST_LISTENERS)
            tell_size(errand, &listeners[place++]);
        else if (!dismiss_one(errand))
            break;
    }
    hs_errand_end(errand);
}

HS_COLD void hs_listeners_catch_up(void) {
    struct hs_errand errand;
    if (!hs_self.is_in_callback && !hs_errand_begin(&errand)) hs_listeners_end_errand(&errand);
}

HS_COLD void hs_listeners_note_free(uint32_t number) {
    hs_notes_retire_all(&ledger->notes, &hs_live_block(&ledger->live, number)->notes,
                        HS_FATE_FREED);
}

// During the call the sample may be thinned away, or the listener removed.
static void show_sample(struct hs_errand *errand, struct hs_note note) {
    struct listener *listener = &listeners[note.owner];
    if (!listener->id || (!listener->calls.on_sample && !listener->calls.on_release)) return;
    struct heapsieve_sample sample = hs_public_sample(note.address, note.size_bytes, note.count);
    struct heapsieve_listener calls = begin_call(errand, listener);
    if (calls.on_sample) note.data = calls.on_sample(calls.context, &sample);
    // The call's hold passes to the note.
    if (hs_errand_step_in(errand)) {
        uint32_t number = listener->id ? hs_live_find(&ledger->live, note.address) : 0;
        if (number &&
            hs_notes_attach(&ledger->notes, &hs_live_block(&ledger->live, number)->notes, note))
            return;
        note.fate = listener->id ? HS_FATE_DROPPED : HS_FATE_REMOVED;
        give_back(errand, &note);
    } else if (calls.on_release && errand->pid == hs_process.pid) {
        hs_errand_step_out(errand);
        calls.on_release(calls.context, &sample, note.data, HEAPSIEVE_DROPPED);
        end_call(errand, listener);
    }
}

// All steps are taken before any callback can allocate.
static void inspect(struct hs_errand *errand, uintptr_t address, size_t bytes) {
    struct hs_steps *steps = &hs_self.desk->steps;
    double counts[HS_MOST_LISTENERS] = {0};
    for (uint32_t i = 0; i < HS_MOST_LISTENERS; i++) {
        if (listeners[i].id && listeners[i].calls.on_inspect)
            counts[i] = hs_steps_take(steps, i, listeners[i].id, listeners[i].calls.step_bytes,
                                      &hs_self.buffer, bytes);
        else
            steps->of[i].listener = 0;
    }
    hs_steps_limit(steps, &hs_self.buffer);
    for (uint32_t i = 0; i < HS_MOST_LISTENERS && errand->is_inside; i++) {
        if (counts[i] == 0 || listeners[i].id != steps->of[i].listener) continue;
        struct heapsieve_sample sample = hs_public_sample(address, bytes, counts[i]);
        struct heapsieve_listener calls = begin_call(errand, &listeners[i]);
        calls.on_inspect(calls.context, &sample);
        end_call(errand, &listeners[i]);
    }
}

HS_COLD void hs_listeners_see_block(uintptr_t address, size_t bytes, double count) {
    if (hs_self.is_in_callback) {
        hs_set_mode(HS_RECORDING);
        if (hs_self.desk) hs_steps_limit(&hs_self.desk->steps, &hs_self.buffer);
        hs_set_mode(HS_IN_HOST);
        return;
    }
    struct hs_errand errand;
    if (hs_errand_begin(&errand)) return;
    if (hs_self.desk) inspect(&errand, address, bytes);
    for (uint32_t i = 0; i < HS_MOST_LISTENERS && errand.is_inside && count > 0; i++)
        show_sample(&errand, (struct hs_note){address, bytes, count, .owner = i});
    hs_listeners_end_errand(&errand);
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
    struct hs_errand errand;
    int64_t result = hs_errand_begin(&errand);
    if (result) return result;
    result = -ENOSPC;
    for (uint32_t i = 0; i < HS_MOST_LISTENERS && result < 0; i++) {
        if (listeners[i].is_taken) continue;
        HS_STORE(hs_listener_count, hs_listener_count + 1, RELAXED);
        result = ++last_id;
        listeners[i] = (struct listener){calls, result, .told_epochs = ledger->timeline.epochs,
                                         .is_taken = true};
    }
    hs_buffer_close(&hs_self.buffer);
    hs_errand_end(&errand);
    return result;
}

// HS_MOST_LISTENERS, which owns no note, if there is none.
static uint32_t place_of(int64_t id) {
    uint32_t place = id > 0 ? 0 : HS_MOST_LISTENERS;
    while (place < HS_MOST_LISTENERS && listeners[place].id != id) place++;
    return place;
}

static uint32_t *link_to_note(uint32_t number, uint32_t place) {
    return hs_notes_find(&ledger->notes, &hs_live_block(&ledger->live, number)->notes, place);
}

int hs_listeners_remove(int64_t id) {
    struct hs_errand errand;
    int result = hs_errand_begin(&errand);
    if (result) return result;
    uint32_t place = place_of(id);
    if (place < HS_MOST_LISTENERS) {
        listeners[place].id = 0;
        for (uint32_t number = 1; listeners[place].holds && number <= ledger->live.highest;
             number++) {
            uint32_t *link = link_to_note(number, place);
            if (*link) hs_notes_retire(&ledger->notes, link, HS_FATE_REMOVED);
        }
    }
    hs_listeners_end_errand(&errand);
    return place < HS_MOST_LISTENERS ? 0 : -ENOENT;
}

static int visit_block(struct hs_errand *errand, uint32_t number, int64_t id,
                       heapsieve_visitor *visit, void *context) {
    const struct hs_block *block = hs_live_block(&ledger->live, number);
    if (!block->address) return 0;
    struct heapsieve_sample sample =
        hs_public_sample(block->address, block->size_bytes, block->count);
    uint32_t note = *link_to_note(number, place_of(id));
    void *data = note ? ledger->notes.all[note].data : NULL;
    if (note) hs_notes_pin(&ledger->notes, note);
    hs_errand_step_out(errand);
    int result = visit(context, &sample, data);
    if (!hs_errand_step_in(errand)) return -EBUSY;
    if (note) hs_notes_unpin(&ledger->notes, note);
    return result;
}

int hs_listeners_walk(int64_t id, heapsieve_visitor *visit, void *context) {
    struct hs_errand errand;
    int result = visit ? hs_errand_begin(&errand) : -EINVAL;
    if (result) return result;
    if (id && place_of(id) == HS_MOST_LISTENERS) result = -ENOENT;
    // The end is fixed first, since the visitor may add samples.
    for (uint32_t number = 1, last = ledger->live.highest; number <= last && !result; number++)
        result = visit_block(&errand, number, id, visit, context);
    hs_listeners_end_errand(&errand);
    return result;
}
