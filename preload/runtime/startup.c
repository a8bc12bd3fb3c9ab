#include "preload/runtime/process.h"

#include "preload/hooks/blind_spots.h"
#include "preload/hooks/exits.h"
#include "preload/hooks/jumps.h"
#include "preload/hooks/operators.h"
#include "preload/hooks/privileges.h"
#include "preload/hooks/sandbox.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/next.h"
#include "preload/runtime/reporter.h"
#include "preload/runtime/thread.h"
#include "sampler/os/warn.h"
#include "sampler/proc/self.h"
#include "sampler/record/output.h"
#include "unwind/elf/modules.h"
#include "unwind/elf/symbols.h"
#include "unwind/walk.h"

#include <errno.h>
#include <pthread.h>

enum { SLEEP_NS = 100000 };

struct hs_process hs_process;

static struct hs_recorder *const recorder = &hs_process.recorder;
static bool has_profile;
static uint64_t inherited_bytes;

static bool open_profile(uint32_t parent_pid, uint32_t flags) {
    const struct hs_settings *settings = &hs_process.settings;
    if (!hs_recorder_open(recorder, settings, hs_modules_find_code)) {
        hs_warn_of_loss("start", NULL, ENOMEM,
                        "this process is not profiled. Raise its memory limit.");
        return false;
    }
    struct hs_header *header = recorder->store.header;
    header->pid = hs_process.pid;
    header->parent_pid = parent_pid;
    header->flags =
        flags | (settings->live ? 0 : HS_FLAG_MEMORY_ONLY) | (settings->mmap ? HS_FLAG_MMAP : 0);
    header->inherited_bytes = inherited_bytes;
    struct hs_span command = hs_environment_command();
    header->command = hs_store_text(&recorder->store, command.text, command.bytes);
    header->program = hs_sites_module(&recorder->sites, hs_auxiliary(AT_ENTRY));
    if (!settings->enabled) hs_store_notice(&recorder->store, HS_NOTICE_STOPPED);
    hs_blind_spots_record(&recorder->store);
    hs_process.wants_file = settings->live;
    hs_process.profile++;
    hs_recorder_publish_losses(recorder);
    return true;
}

// libc's clock_gettime may be interposed by something that allocates.
static void find_clock(void) {
    struct hs_image vdso;
    void *clock = hs_image_at(hs_auxiliary(AT_SYSINFO_EHDR), &vdso)
                      ? hs_symbols_defined(vdso.map, HS_VDSO_CLOCK)
                      : NULL;
    hs_clock_open((hs_clock_reader *)clock);
}

// Runs inside the first allocation, which may come from anywhere in libc or the loader, so it
// takes none of their locks. The process has one thread: creating another allocates.
static bool start(bool sees_forks) {
    struct hs_settings *settings = &hs_process.settings;
    uint32_t parent_pid = hs_proc_open();
    hs_warn_open();
    // A setuid program's environment is its caller's, who must not choose where it writes.
    if (hs_auxiliary(AT_SECURE)) return false;
    hs_process.pid = hs_pid();
    hs_environment_read(settings, hs_process.pid);
    if (settings->only_pid && settings->only_pid != hs_process.pid) return false;
    if (!sees_forks) {
        hs_warn_of_loss("start", NULL, ENOMEM,
                        "this process is not profiled. Raise its memory limit.");
        return false;
    }
    find_clock();
    hs_output_open(settings->output, hs_environment_get("PWD"));
    hs_process.seed = settings->seeded
                          ? settings->seed
                          : hs_hash(hs_now_ns(), hs_process.pid, (uintptr_t)hs_phase_page);
    hs_walk_open(settings->max_size_bytes / 8);
    hs_threads_open();
    if (!open_profile(parent_pid, 0)) return false;
    hs_process_want_file();
    hs_recorder_maintain(recorder, false);
    return true;
}

// Nothing of the parent's is kept: copying would slow every fork, and a tree would count it twice.
static bool start_child(void) {
    uint32_t parent_pid = hs_process.pid;
    if (!has_profile) return false;
    // This may be running in the child's own vfork child, so the fork handler's word is better.
    uint32_t pid = hs_phase_page->forked_pid;
    hs_process.pid = pid ? pid : hs_pid();
    inherited_bytes += (uint64_t)recorder->live_sum.bytes;
    hs_recorder_abandon(recorder);
    hs_syscall_after_fork();
    hs_walk_after_fork();
    hs_threads_after_fork();
    hs_process.seed = hs_hash(hs_process.seed, hs_process.pid, hs_now_ns());
    return hs_process.settings.children && open_profile(parent_pid, HS_FLAG_FORKED);
}

static void start_once(void) {
    // A handler must not fork, jump or exit with the profile half made.
    uint64_t signals = hs_block_signals();
    bool is_first = !hs_phase_page, sees_forks = !is_first || hs_phase_open();
    if (__atomic_compare_exchange_n(&hs_phase_page->phase, &(uint32_t){HS_UNPREPARED}, HS_PREPARING,
                                    false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        hs_float_state floats = hs_float_enter();
        struct hs_libc_call libc_call = hs_enter_libc();
        has_profile = is_first ? start(sees_forks) : start_child();
        hs_leave_libc(libc_call);
        hs_float_leave(floats);
        hs_phase_publish(has_profile);
        if (has_profile && HS_LOAD(hs_phase_page->has_missed_blocks, SEQ_CST))
            hs_recorder_drop_sample(recorder);
    }
    hs_restore_signals(signals);
}

// In a forked child, two threads may come here at once. The second waits as it would for a lock.
HS_COLD bool hs_process_prepare_now(void) {
    if (hs_process_phase() == HS_UNPREPARED) start_once();
    for (uint64_t ns = 0; ns < HS_SHORT_TIMEOUT_NS / 2 && hs_process_phase() == HS_PREPARING;
         ns += SLEEP_NS)
        hs_sleep(SLEEP_NS);
    if (!hs_process_is_profiled()) return false;
    hs_thread_join();
    return true;
}

void hs_process_forked(void) {
    uint32_t pid = hs_pid();
    if (!hs_phase_page || (hs_process_phase() != HS_UNPREPARED && pid && hs_process.pid == pid))
        return; // an earlier handler allocated, and so has started the child
    hs_phase_page->forked_pid = pid;
    HS_STORE(hs_phase_page->phase, HS_UNPREPARED, RELAXED);
    if (hs_self.mode == HS_IN_HOST) {
        // Most children exec or exit without allocating, so the rest waits for a first block.
        hs_set_mode(HS_RECORDING);
        hs_buffer_close(&hs_self.buffer);
        hs_storage_abandon(&recorder->storage);
        hs_set_mode(HS_IN_HOST);
        return;
    }
    // A signal handler forked, and will return into our slow path. That must finish on memory that
    // is not the parent's file. The next slow path starts the child.
    uint64_t signals = hs_block_signals();
    hs_storage_disown(&recorder->storage);
    hs_process.wants_file = false;
    hs_restore_signals(signals);
}

static void record_blind_spots(void *unused, const struct hs_stack *no_stack) {
    (void)unused, (void)no_stack;
    hs_blind_spots_record(&recorder->store);
}

// What needs a lock of libc's or the loader's waits for this.
__attribute__((constructor)) static void construct(void) {
    hs_next_ready();
    struct hs_libc_call libc_call = hs_enter_libc();
    hs_next_shorten();
    hs_operators_prepare();
    hs_exits_prepare();
    hs_privileges_prepare();
    hs_sandbox_prepare();
    hs_jumps_prepare();
    if (hs_process_prepare()) {
        pthread_atfork(NULL, NULL, hs_process_forked);
        hs_reporter_open(hs_process.settings.report);
        hs_exits_open();
        hs_blind_spots_find();
        hs_submit((struct hs_request){.change = record_blind_spots, .data = recorder});
    }
    hs_leave_libc(libc_call);
}
