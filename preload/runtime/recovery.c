#include "preload/runtime/recovery.h"

#include "preload/runtime/guard.h"
#include "unwind/elf/modules.h"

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
    struct hs_guard guard = hs_enter_anyway(HS_IN_HOST);
    hs_allow_rounding(&guard);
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
    hs_leave(guard);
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

void hs_recover_from_fork(void) {
    uint32_t pid = hs_pid();
    if (!hs_phase_page || (hs_process_phase() != HS_UNPREPARED && pid && hs_process.pid == pid))
        return; // an earlier handler allocated, and so has started the child
    hs_phase_page->forked_pid = pid;
    if (HS_ATTACHES) {
        memset(hs_phase_page->holds, 0, sizeof hs_phase_page->holds);
        if (hs_self.mode != HS_IN_HOST) hs_phase_hold();
    }
    HS_STORE(hs_phase_page->phase, HS_UNPREPARED, RELAXED);
    if (hs_self.mode == HS_IN_HOST) {
        // Most children exec or exit without allocating, so the rest waits for a first block.
        struct hs_guard guard = hs_enter_anyway(HS_IN_HOST);
        hs_buffer_close(&hs_self.buffer);
        hs_storage_abandon(&recorder->storage);
        hs_leave(guard);
        return;
    }
    // A signal handler forked, and will return into our slow path. That must finish on memory that
    // is not the parent's file. The next slow path starts the child.
    uint64_t signals = hs_block_signals();
    hs_storage_disown(&recorder->storage);
    hs_process.wants_file = false;
    hs_restore_signals(signals);
}
