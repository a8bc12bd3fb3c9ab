#include "preload/runtime/guard.h"

#include "unwind/cache/memo.h"
#include "unwind/elf/modules.h"

static struct hs_recorder *const recorder = &hs_process.recorder;

HS_COLD bool hs_defer(struct hs_request request) {
    struct hs_backlog *backlog = &recorder->backlog;
    struct hs_deferred *entry =
        request.may_drop && !hs_backlog_has_room(backlog)
            ? NULL
            : hs_backlog_create(backlog, request.change, request.data, request.bytes);
    if (!entry) return false;
    if (request.stack) hs_backlog_save_stack(backlog, entry, request.stack, hs_modules_find_code);
    hs_recorder_defer(recorder, entry);
    return true;
}

HS_COLD void hs_end_update_without_lock(void) {
    hs_disk_wait_publish_losses();
    hs_recorder_maintain(recorder, false);
}

HS_COLD bool hs_submit(struct hs_request request) {
    struct hs_update update = hs_begin_update(hs_now_ns(), HS_SHORT_TIMEOUT_NS);
    if (update.is_locked) request.change(request.data, request.stack);
    bool is_kept = update.is_locked || hs_defer(request);
    hs_end_update(update);
    return is_kept;
}

int hs_enter_and_submit(struct hs_request request) {
    hs_float_state floats;
    if (!hs_enter(&floats)) return hs_failure_to_enter();
    bool is_kept = hs_submit(request);
    hs_leave(floats);
    return is_kept ? 0 : -EBUSY;
}

static bool has_library_frame(const struct hs_caller *caller) {
    size_t bytes = hs_last_walk_bytes(HS_MAX_DEPTH);
    void *memory = hs_map(bytes);
    if (!memory) return true;
    struct hs_stack stack;
    struct hs_own_stack own = {0};
    hs_walk(&own, hs_last_walk_open(memory, HS_MAX_DEPTH), caller, &stack);
    struct hs_code library;
    bool is_found = !hs_modules_find_code((uintptr_t)has_library_frame, &library);
    for (uint32_t i = 0; i < stack.depth && !is_found; i++)
        is_found = stack.frames[i] >= library.start && stack.frames[i] < library.end;
    hs_unmap(memory, bytes);
    return is_found;
}

HS_COLD void hs_recover_now(void) {
    bool was_recording = hs_self.mode & HS_RECORDING;
    hs_set_mode(HS_RECORDING);
    hs_float_state floats = hs_float_enter();
    hs_buffer_close(&hs_self.buffer);
    hs_self.buffer.true_end = 0;
    hs_walk_recover();
    hs_disk_wait_recover(false);
    if (was_recording && hs_process_is_current()) {
        hs_thread_data_forget_stacks(hs_self.data);
        hs_recorder_drop_sample(recorder); // as far as we can tell
        if (hs_lock_is_mine(&recorder->store.lock)) {
            hs_recorder_repair(recorder);
            hs_recorder_unlock(recorder);
        }
    }
    hs_leave(floats);
}

// A jump may also have stayed within the handler, and then the library is still on the stack.
HS_COLD bool hs_recover(const struct hs_caller *caller) {
    uint8_t mode = hs_self.mode;
    if (!(mode & HS_HAS_JUMPED)) return false;
    hs_set_mode(mode ^ HS_HAS_JUMPED);
    bool is_inside = has_library_frame(caller);
    hs_set_mode(mode);
    if (!is_inside) hs_recover_now();
    return !is_inside;
}
