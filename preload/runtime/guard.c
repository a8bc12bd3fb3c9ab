#include "preload/runtime/guard.h"

#include "unwind/cache/memo.h"
#include "unwind/elf/modules.h"

static struct hs_ledger *const ledger = &hs_process.ledger;

HS_COLD bool hs_defer(struct hs_request request) {
    struct hs_backlog *backlog = &ledger->backlog;
    struct hs_deferred *entry =
        request.may_drop && !hs_backlog_has_room(backlog)
            ? NULL
            : hs_backlog_create(backlog, request.change, request.data, request.bytes);
    if (!entry) return false;
    if (request.stack) hs_backlog_save_stack(backlog, entry, request.stack, hs_modules_find_code);
    hs_ledger_defer(ledger, entry);
    return true;
}

HS_COLD void hs_end_turn_without_lock(void) {
    hs_disk_wait_publish_losses();
    hs_ledger_finish_chores(ledger, false);
}

HS_COLD bool hs_submit(struct hs_request request) {
    struct hs_turn turn = hs_begin_turn(hs_now_ns(), HS_BRIEF_NS);
    if (turn.is_locked) request.change(request.data, request.stack);
    bool is_kept = turn.is_locked || hs_defer(request);
    hs_end_turn(turn);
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
    size_t bytes = hs_trail_bytes(HS_MAX_DEPTH);
    void *memory = hs_map(bytes);
    if (!memory) return true;
    struct hs_stack stack;
    struct hs_own_stack own = {0};
    hs_walk(&own, hs_trail_open(memory, HS_MAX_DEPTH), caller, &stack);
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
        hs_desk_forget_stacks(hs_self.desk);
        hs_ledger_drop_sample(ledger); // as far as we can tell
        if (hs_lock_is_mine(&ledger->store.lock)) {
            hs_ledger_repair(ledger);
            hs_ledger_unlock(ledger);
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
