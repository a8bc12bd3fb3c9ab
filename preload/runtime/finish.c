#include "preload/runtime/finish.h"

#include "preload/runtime/exit_scan.h"
#include "preload/runtime/recovery.h"
#include "preload/runtime/reporter.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/thread.h"

// The file's lock is held only with signals blocked, and the process could not end while its holder
// waits for the disk anyway.
#define FILE_TIMEOUT_NS (10 * HS_SECOND_NS)

enum { NOTABLE_PEAK_BYTES = 16 << 20 };

static bool is_exit(enum hs_end end) {
    return end == HS_END_EXIT || end == HS_END_QUICK_EXIT;
}

static enum hs_end end_so_far(void) {
    return HS_LOAD(hs_store_header(&recorder->store)->end, RELAXED);
}

// An exec may fail, while another thread exits.
static void replace_end(enum hs_end from, enum hs_end to) {
    __atomic_compare_exchange_n(&hs_store_header(&recorder->store)->end, &(uint32_t){from}, to,
                                false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static bool is_forked(void) {
    return HS_LOAD(hs_store_header(&recorder->store)->flags, RELAXED) & HS_FLAG_FORKED;
}

// A forked child that took no sample leaves no file.
static bool deserves_file(void) {
    const struct hs_header *header = hs_store_header(&recorder->store);
    return HS_LOAD(recorder->storage.place, RELAXED) != HS_IN_MEMORY || !is_forked() ||
           HS_LOAD(recorder->live.highest, RELAXED) || HS_LOAD(header->dropped_samples, RELAXED) ||
           HS_LOAD(header->deferred_records, RELAXED);
}

// HEAPSIEVE_MIN_LIFETIME spares a process that failed, was large or is to be scanned, and one that
// someone attached to.
static bool is_too_short(enum hs_end end, int status) {
    const struct hs_settings *settings = &hs_process.settings;
    if (!settings->min_lifetime_ns || settings->scans_at_exit || end == HS_END_DETACHED ||
        (is_exit(end) && status & 0xff))
        return false;
    double peak_bytes;
    __atomic_load(&recorder->peak_bytes, &peak_bytes, __ATOMIC_RELAXED);
    return (!HS_ATTACHES || is_forked()) && peak_bytes < NOTABLE_PEAK_BYTES &&
           hs_now_ns() - recorder->started_ns < settings->min_lifetime_ns;
}

// Several threads may end the process at once. They take turns, so that none exits under another's
// writing.
static bool finish_file(enum hs_end end, int status, uint64_t timeout_ns) {
    uint64_t signals;
    if (!hs_storage_lock(&recorder->storage, &(uint64_t){FILE_TIMEOUT_NS}, &signals)) return false;
    bool is_kept =
        !is_too_short(end, status) || !hs_storage_discard(&recorder->storage, is_exit(end));
    if (is_kept) {
        hs_storage_finish(&recorder->storage, &timeout_ns);
        hs_storage_trim(&recorder->storage, false, &timeout_ns);
    }
    bool has_file = is_kept && recorder->storage.place == HS_IN_FILE;
    hs_storage_unlock(&recorder->storage, signals);
    return has_file;
}

// Without the lock, whose holder may be this very thread, the profile says what is missing.
static bool publish(enum hs_end end, int status) {
    bool is_locked = hs_thread_begin_update(hs_now_ns(), HS_LONG_TIMEOUT_NS).is_locked;
    if (is_locked) {
        hs_timeline_read_resident(&recorder->store, recorder->now_ns);
        hs_resident_record_peak();
        if (is_exit(end)) hs_resident_record();
        hs_threads_publish_others();
    }
    hs_recorder_publish_losses(recorder);
    struct hs_header *header = hs_store_header(&recorder->store);
    if (end == HS_END_EXEC) {
        replace_end(HS_END_NONE, end);
    } else {
        HS_STORE(header->end_status, status & 0xff, RELAXED);
        HS_STORE(header->end, end, RELEASE);
    }
    if (is_locked) hs_recorder_unlock(recorder); // untimed: this is no wait for the disk
    return is_locked;
}

// The next program may lack the library, and the command must know to miss its scan.
static void tell_of_exec(enum hs_scan_event event) {
    if (hs_process.settings.scans_at_exit && hs_process.settings.children) hs_tell_scanner(event);
}

static void finish(enum hs_end end, int status) {
    if (end == HS_END_EXEC) tell_of_exec(HS_SCAN_EXEC);
    if (!hs_process_is_ours()) return;
    if (end == HS_END_EXEC ? end_so_far() != HS_END_NONE
                           : end != HS_END_EXIT && end_so_far() == HS_END_EXIT)
        return;
    uint8_t mode = hs_self.mode;
    // Whatever a signal handler interrupted will not go on.
    if (mode != HS_IN_HOST && mode & HS_HAS_JUMPED && end != HS_END_EXEC) hs_recover_now();
    struct hs_guard guard = hs_enter_anyway(mode);
    hs_allow_rounding(&guard);
    if (!hs_join_profile()) { // detached just now
        hs_leave(guard);
        return;
    }
    if (mode == HS_IN_HOST) hs_buffer_close(&hs_self.buffer);
    bool had_lock = publish(end, status);
    bool has_file = (had_lock || end != HS_END_EXEC || mode == HS_IN_HOST) && deserves_file() &&
                    finish_file(end, status, had_lock ? HS_LONG_TIMEOUT_NS : 0);
    if (is_exit(end)) {
        hs_self.is_leaving = true;
        hs_self.buffer.true_end = 0;
        if (hs_process.settings.scans_at_exit) hs_wait_for_scan();
        if (has_file) hs_reporter_run(recorder->storage.file.path);
    }
    hs_leave(guard);
}

void hs_finish(enum hs_end end, int status) {
    hs_phase_hold();
    finish(end, status);
    hs_phase_let_go();
}

void hs_finish_undo_exec(void) {
    tell_of_exec(HS_SCAN_FAILED_EXEC);
    hs_phase_hold();
    if (hs_process_is_ours()) replace_end(HS_END_EXEC, HS_END_NONE);
    hs_phase_let_go();
}
