#include "preload/runtime/guard.h"

#include "preload/runtime/startup.h"
#include "unwind/elf/modules.h"

HS_COLD bool hs_join_profile_slowly(void) {
    struct hs_guard guard = {.mode = hs_self.mode};
    hs_allow_rounding(&guard);
    bool is_profiled = hs_start_up();
    hs_leave(guard);
    return is_profiled;
}

bool hs_enter(struct hs_guard *guard) {
    if (!hs_enter_for_integers(guard)) return false;
    hs_allow_rounding(guard);
    return true;
}

HS_COLD bool hs_defer(struct hs_request request) {
    struct hs_backlog *backlog = &recorder->backlog;
    struct hs_deferred *entry =
        request.when_full == HS_MAY_DROP && !hs_backlog_has_room(backlog)
            ? NULL
            : hs_backlog_create(backlog, request.change, request.data, request.bytes);
    if (!entry) return false;
    if (request.stack && *request.stack) {
        void *member = (char *)entry->data + ((char *)request.stack - (char *)request.data);
        *(const struct hs_stack **)member =
            hs_backlog_save_stack(backlog, *request.stack, hs_modules_find_code);
    }
    hs_recorder_defer(recorder, entry);
    return true;
}

HS_COLD void hs_end_update_without_lock(void) {
    hs_disk_wait_publish_losses();
    hs_recorder_maintain(recorder, false);
}

HS_COLD bool hs_submit(struct hs_request request) {
    struct hs_update update = hs_begin_update(hs_now_ns(), HS_SHORT_TIMEOUT_NS);
    if (update.is_locked) request.change(request.data);
    bool is_kept = update.is_locked || hs_defer(request);
    hs_end_update(update);
    return is_kept;
}
