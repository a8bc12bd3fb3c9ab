#include "preload/api/pools.h"

#include "preload/runtime/guard.h"
#include "preload/runtime/recovery.h"
#include "preload/runtime/track.h"

static void *key_of(const void *object) {
    return (void *)((uintptr_t)object | HS_POOL_BIT);
}

void *hs_pool_chunk(void *(*allocate)(size_t bytes), size_t bytes) {
    if (hs_self.mode != HS_IN_HOST && !hs_recover(&HS_CALLER)) return allocate(bytes);
    hs_set_mode(HS_IN_LIBC);
    hs_buffer_close(&hs_self.buffer);
    void *chunk = allocate(bytes);
    hs_set_mode(HS_IN_HOST);
    return chunk;
}

static bool is_inside_a_sample(uintptr_t address) {
    for (uint32_t number = 1; number <= recorder->live.highest; number++) {
        const struct hs_live_sample *sample = hs_live_at(&recorder->live, number);
        if (sample->address &&
            address - sample->address < hs_live_read(&recorder->live, number).size_bytes)
            return true;
    }
    return false;
}

// Looks for a chunk that is recorded along with its objects: always at the object's own
// address, and among all samples ever more rarely.
static void check_for_overlap(void *data) {
    static uint64_t checks;
    uintptr_t address = *(uintptr_t *)data;
    checks++;
    if (hs_live_find(&recorder->live, address) ||
        (!(checks & (checks - 1)) && is_inside_a_sample(address)))
        hs_store_notice(&recorder->store, HS_NOTICE_POOL_OVERLAP);
}

__attribute__((noinline)) static void slow_allocated(const void *object, size_t bytes) {
    struct hs_call call = HS_CALL(bytes, bytes);
    if (!hs_next_ready()) return;
    hs_track(&call, key_of(object));
    uintptr_t address = (uintptr_t)object;
    struct hs_guard guard;
    if (!hs_filter_may_hold(key_of(object)) || !hs_enter(&guard)) return;
    hs_submit(HS_REQUEST(check_for_overlap, address, HS_MAY_DROP));
    hs_leave(guard);
}

void hs_pool_allocated(const void *object, size_t bytes) {
    if (object && hs_overflows(bytes)) slow_allocated(object, bytes);
}

void hs_pool_freed(const void *object) {
    if (hs_filter_may_hold(key_of(object))) hs_track_free(key_of(object));
}

void hs_pool_cleared(const void *start, size_t bytes) {
    hs_track_free_range((uintptr_t)key_of(start), HS_MIN(bytes, HS_POOL_BIT));
    hs_notify_listeners();
}
