// The half of track.h that takes blocks off the books.
#include "preload/api/listeners.h"
#include "preload/runtime/cost.h"
#include "preload/runtime/thread.h"
#include "preload/runtime/track.h"
#include "unwind/elf/modules.h"

static struct hs_ledger *const ledger = &hs_process.ledger;

// A free, or either step of a resize.
struct release {
    uintptr_t address;
    struct hs_moment moment;
    uint32_t number; // of the block, once it is out of the index
    bool was_freed;
    struct release *second_step;
};

static struct hs_moment moment_now(void) {
    return (struct hs_moment){hs_thread_now_ns(), hs_thread_stamp()};
}

// Whether a block that the filter may hold is worth taking the lock for. A deferred sample is in
// the live set by the time that the backlog no longer counts it.
static bool may_be_sampled(void *block) {
    hs_live_prefetch(&ledger->live, (uintptr_t)block);
    return hs_self.buffer.interval == HS_INTERVAL_EXACT || hs_backlog_entries(&ledger->backlog) ||
           hs_live_may_hold(&ledger->live, (uintptr_t)block);
}

static void settle(uint32_t number, struct hs_moment freed) {
    uint64_t lap_ns = hs_cost_start();
    bool may_round =
        hs_live_block(&ledger->live, number)->count != 1 || !hs_ledger_sums_are_exact(ledger);
    hs_float_state floats = {0};
    if (may_round) floats = hs_float_enter();
    hs_ledger_settle(ledger, number, freed);
    if (may_round) hs_float_leave(floats);
    hs_cost_add(HS_COST_FREE, lap_ns, hs_cost_lap(lap_ns));
}

static void replay_first_step(void *data, const struct hs_stack *unused) {
    (void)unused;
    const struct release *release = data;
    hs_backlog_forget_free(&ledger->backlog, release->address);
    uint32_t number = hs_live_unindex(&ledger->live, release->address);
    if (release->second_step)
        release->second_step->number = number;
    else if (number)
        hs_ledger_settle(ledger, number, release->moment);
}

static void take_second_step(const struct release *release) {
    // A signal handler may have forked since, and the child's books know no such block.
    if (!release->number || !hs_live_is_pending(&ledger->live, release->number)) return;
    if (release->was_freed)
        settle(release->number, release->moment);
    else
        hs_live_index(&ledger->live, release->number, hs_live_block(&ledger->live, release->number),
                      release->address);
}

static void replay_second_step(void *data, const struct hs_stack *unused) {
    (void)unused;
    const struct release *release = data;
    take_second_step(release);
    if (!release->was_freed) hs_filter_remove(release->address);
}

static struct hs_deferred *create_second_step(uint32_t number) {
    return hs_backlog_create(&ledger->backlog, replay_second_step,
                             &(struct release){.number = number}, sizeof(struct release));
}

// For a resize, returns the entry for its second step, in which the first will leave the number.
HS_COLD static struct hs_deferred *defer_first_step(void *block, bool is_resize) {
    struct release release = {.address = (uintptr_t)block, .moment = moment_now()};
    if (!hs_backlog_note_free(&ledger->backlog, release.address)) return NULL;
    struct hs_deferred *second = is_resize ? create_second_step(0) : NULL;
    if (second) release.second_step = (struct release *)second->data;
    if (!hs_defer((struct hs_request){replay_first_step, &release, sizeof release, NULL, false})) {
        hs_backlog_forget_free(&ledger->backlog, release.address);
        hs_ledger_miss_free(ledger);
    }
    return second;
}

// Until the block is back in the index, the filter holds its address for it.
HS_COLD static void defer_second_step(struct hs_deferred *entry, struct release release) {
    if (!entry) entry = create_second_step(release.number);
    if (!entry) {
        hs_ledger_miss_free(ledger);
        return;
    }
    struct release *deferred = (struct release *)entry->data;
    deferred->address = release.address;
    deferred->moment = release.moment;
    deferred->was_freed = release.was_freed;
    if (!release.was_freed) {
        hs_backlog_forget_free(&ledger->backlog, release.address);
        hs_filter_add(release.address);
    }
    hs_ledger_defer(ledger, entry);
}

// Takes the block out of the index, and for a free also off the books.
static inline struct hs_ticket take_first_step(void *block, bool is_resize) {
    struct hs_ticket ticket = {0, hs_self.profile, NULL};
    if (HS_UNLIKELY(!hs_enter_for_integers())) {
        if (hs_self.mode != HS_IN_HOST && hs_process_is_current() && may_be_sampled(block))
            ticket.second_step = defer_first_step(block, is_resize);
        return ticket;
    }
    if (may_be_sampled(block)) {
        struct hs_moment freed = moment_now();
        struct hs_turn turn = hs_begin_turn(freed.now_ns, HS_BRIEF_NS);
        if (HS_LIKELY(turn.is_locked))
            ticket.number = hs_live_unindex(&ledger->live, (uintptr_t)block);
        else
            ticket.second_step = defer_first_step(block, is_resize);
        if (ticket.number && !is_resize) settle(ticket.number, freed);
        hs_end_turn(turn);
    }
    ticket.profile = hs_self.profile;
    hs_set_mode(HS_IN_HOST);
    return ticket;
}

HS_FLAT bool hs_track_free(void *block) {
    if (!block) return true;
    bool may_free = hs_modules_note_free((uintptr_t)block);
    if (take_first_step(block, false).number && hs_has_listeners()) hs_listeners_catch_up();
    return may_free;
}

HS_FLAT struct hs_ticket hs_track_resizing(void *block) {
    return block && hs_filter_may_hold(block) ? take_first_step(block, true)
                                              : (struct hs_ticket){0};
}

// Listeners hear of it from hs_track: a callback that allocated now would look like reentry.
HS_FLAT void hs_track_resized(struct hs_ticket ticket, void *block, bool was_freed) {
    if ((!ticket.number && !ticket.second_step) || !hs_process_is_current() ||
        ticket.profile != hs_self.profile)
        return;
    struct release release = {(uintptr_t)block, moment_now(), ticket.number, was_freed, NULL};
    if (HS_UNLIKELY(!hs_enter_for_integers())) {
        if (hs_process_is_current()) defer_second_step(ticket.second_step, release);
        return;
    }
    // A signal handler may have forked just now.
    if (HS_LIKELY(ticket.profile == hs_self.profile)) {
        struct hs_turn turn = {release.moment.now_ns, false};
        if (HS_LIKELY(!ticket.second_step)) turn = hs_begin_turn(turn.start_ns, HS_BRIEF_NS);
        if (HS_LIKELY(turn.is_locked))
            take_second_step(&release);
        else
            defer_second_step(ticket.second_step, release);
        hs_end_turn(turn);
    }
    hs_set_mode(HS_IN_HOST);
}

struct range {
    uintptr_t start;
    size_t bytes;
    struct hs_moment freed;
};

static void free_range(void *data, const struct hs_stack *unused) {
    (void)unused;
    const struct range *range = data;
    for (uint32_t number = 1; number <= ledger->live.highest; number++) {
        uintptr_t address = hs_live_block(&ledger->live, number)->address;
        if (address && address - range->start < range->bytes)
            hs_ledger_settle(ledger, hs_live_unindex(&ledger->live, address), range->freed);
    }
}

HS_COLD void hs_track_free_range(uintptr_t start, size_t bytes) {
    struct range range = {start, bytes, moment_now()};
    const struct hs_request request = {free_range, &range, sizeof range, NULL, false};
    hs_float_state floats;
    bool has_entered = hs_enter(&floats);
    if (has_entered || hs_process_is_current()) {
        hs_ledger_expect_many_sites(ledger);
        if (!(has_entered ? hs_submit : hs_defer)(request)) hs_ledger_miss_free(ledger);
    }
    if (has_entered) hs_leave(floats);
}
