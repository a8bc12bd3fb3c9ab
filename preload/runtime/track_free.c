// The half of track.h that records frees.
#include "preload/runtime/cost.h"
#include "preload/runtime/python_stack.h"
#include "preload/runtime/thread.h"
#include "preload/runtime/track.h"
#include "unwind/elf/modules.h"

// A free, or either half of a resize.
struct release {
    uintptr_t address;
    struct hs_moment moment;
    uint32_t number; // of the sample, once it is out of the index
    bool was_freed;
    struct release *resize_end;
};

static struct hs_moment moment_now(void) {
    return (struct hs_moment){hs_thread_now_ns(), hs_thread_stamp()};
}

// Whether a block that the filter may hold is worth taking the lock for. A deferred sample is in
// the live set by the time that the backlog no longer counts it.
static bool may_be_sampled(void *block) {
    hs_live_prefetch(&recorder->live, (uintptr_t)block);
    return hs_self.buffer.interval == HS_INTERVAL_EXACT || hs_backlog_entries(&recorder->backlog) ||
           hs_live_may_hold(&recorder->live, (uintptr_t)block);
}

// A replay, which has no guard to pass, may round already.
static void record_free(uint32_t number, struct hs_moment freed, struct hs_guard *guard) {
    uint64_t lap_ns = hs_cost_start();
    if (guard &&
        (hs_live_read(&recorder->live, number).count != 1 || !hs_recorder_sums_are_exact(recorder)))
        hs_allow_rounding(guard);
    hs_recorder_free(recorder, number, freed);
    hs_cost_add(HS_COST_FREE, lap_ns, hs_cost_lap(lap_ns));
}

static void replay_release(void *data) {
    const struct release *release = data;
    hs_backlog_remove_freed(&recorder->backlog, release->address);
    uint32_t number = hs_live_unindex(&recorder->live, release->address);
    if (release->resize_end)
        release->resize_end->number = number;
    else if (number)
        hs_recorder_free(recorder, number, release->moment);
}

static void end_resize(const struct release *release, struct hs_guard *guard) {
    // A signal handler may have forked since, and the child's profile has no such sample.
    if (!release->number || !hs_live_is_pending(&recorder->live, release->number)) return;
    if (release->was_freed)
        record_free(release->number, release->moment, guard);
    else
        hs_live_index(&recorder->live, release->number,
                      hs_live_at(&recorder->live, release->number), release->address);
}

static void replay_resize_end(void *data) {
    const struct release *release = data;
    end_resize(release, NULL);
    if (!release->was_freed) hs_filter_remove(release->address);
}

static struct hs_deferred *create_resize_end(uint32_t number) {
    return hs_backlog_create(&recorder->backlog, replay_resize_end,
                             &(struct release){.number = number}, sizeof(struct release));
}

// For a resize, returns the entry for its end, in which the beginning will leave the number.
HS_COLD static struct hs_deferred *defer_release(void *block, bool is_resize) {
    struct release release = {.address = (uintptr_t)block, .moment = moment_now()};
    if (!hs_backlog_add_freed(&recorder->backlog, release.address)) return NULL;
    struct hs_deferred *end = is_resize ? create_resize_end(0) : NULL;
    if (end) release.resize_end = (struct release *)end->data;
    if (!hs_defer(HS_REQUEST(replay_release, release, HS_MUST_KEEP))) {
        hs_backlog_remove_freed(&recorder->backlog, release.address);
        hs_recorder_miss_free(recorder);
    }
    return end;
}

// Until the block is back in the index, the filter holds its address for it.
HS_COLD static void defer_resize_end(struct hs_deferred *entry, struct release release) {
    if (!entry) entry = create_resize_end(release.number);
    if (!entry) {
        hs_recorder_miss_free(recorder);
        return;
    }
    struct release *deferred = (struct release *)entry->data;
    deferred->address = release.address;
    deferred->moment = release.moment;
    deferred->was_freed = release.was_freed;
    if (!release.was_freed) {
        hs_backlog_remove_freed(&recorder->backlog, release.address);
        hs_filter_add(release.address);
    }
    hs_recorder_defer(recorder, entry);
}

// Takes the block out of the index, and for a free also records that.
static inline struct hs_resize begin_release(void *block, bool is_resize) {
    struct hs_resize resize = {0, hs_self.profile, NULL};
    struct hs_guard guard;
    // The allocator will want the block's header, and its wait for that can pass during ours.
    __builtin_prefetch((void *)((uintptr_t)block - sizeof(size_t)), 1);
    if (HS_UNLIKELY(!hs_enter_for_integers(&guard))) {
        if (hs_self.mode != HS_IN_HOST && hs_process_is_current() && may_be_sampled(block))
            resize.resize_end = defer_release(block, is_resize);
        return resize;
    }
    if (may_be_sampled(block)) {
        struct hs_moment freed = moment_now();
        struct hs_update update = hs_begin_update(freed.now_ns, HS_SHORT_TIMEOUT_NS);
        if (HS_LIKELY(update.is_locked))
            resize.number = hs_live_unindex(&recorder->live, (uintptr_t)block);
        else
            resize.resize_end = defer_release(block, is_resize);
        if (resize.number && !is_resize) record_free(resize.number, freed, &guard);
        hs_end_update(update);
    }
    resize.profile = hs_self.profile;
    hs_leave(guard);
    return resize;
}

HS_FLAT bool hs_track_free(void *block) {
    if (!block) return true;
    hs_python_stack_on_free((uintptr_t)block);
    bool may_free = hs_modules_on_free((uintptr_t)block);
    if (begin_release(block, false).number) hs_notify_listeners();
    return may_free;
}

HS_FLAT struct hs_resize hs_track_resizing(void *block) {
    return block && hs_filter_may_hold(block) ? begin_release(block, true) : (struct hs_resize){0};
}

// Listeners hear of it from hs_track: a callback that allocated now would look like reentry.
HS_FLAT void hs_track_resized(struct hs_resize resize, void *block, bool was_freed) {
    if ((!resize.number && !resize.resize_end) || !hs_process_is_current() ||
        resize.profile != hs_self.profile)
        return;
    struct release release = {(uintptr_t)block, moment_now(), resize.number, was_freed, NULL};
    struct hs_guard guard;
    if (HS_UNLIKELY(!hs_enter_for_integers(&guard))) {
        if (hs_process_is_current()) defer_resize_end(resize.resize_end, release);
        return;
    }
    // A signal handler may have forked just now.
    if (HS_LIKELY(resize.profile == hs_self.profile)) {
        struct hs_update update = {release.moment.now_ns, false};
        if (HS_LIKELY(!resize.resize_end))
            update = hs_begin_update(update.start_ns, HS_SHORT_TIMEOUT_NS);
        if (HS_LIKELY(update.is_locked))
            end_resize(&release, &guard);
        else
            defer_resize_end(resize.resize_end, release);
        hs_end_update(update);
    }
    hs_leave(guard);
}

struct range {
    uintptr_t start;
    size_t bytes;
    struct hs_moment freed;
};

static void free_range(void *data) {
    const struct range *range = data;
    for (uint32_t number = 1; number <= recorder->live.highest; number++) {
        uintptr_t address = hs_live_at(&recorder->live, number)->address;
        if (address && address - range->start < range->bytes)
            hs_recorder_free(recorder, hs_live_unindex(&recorder->live, address), range->freed);
    }
}

HS_COLD void hs_track_free_range(uintptr_t start, size_t bytes) {
    struct range range = {start, bytes, moment_now()};
    const struct hs_request request = HS_REQUEST(free_range, range, HS_MUST_KEEP);
    struct hs_guard guard;
    bool has_entered = hs_enter(&guard);
    if (has_entered || hs_process_is_current()) {
        hs_recorder_expect_many_sites(recorder);
        if (!(has_entered ? hs_submit : hs_defer)(request)) hs_recorder_miss_free(recorder);
    }
    if (has_entered) hs_leave(guard);
}
