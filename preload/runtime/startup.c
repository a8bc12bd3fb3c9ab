#include "preload/runtime/startup.h"

#include "preload/runtime/disk_wait.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/python_stack.h"
#include "sampler/os/warn.h"
#include "sampler/proc/self.h"
#include "sampler/record/filter.h"
#include "sampler/record/output.h"
#include "unwind/elf/modules.h"
#include "unwind/elf/symbols.h"
#include "unwind/libunwind/step.h"
#include "unwind/python/interpreter.h"
#include "unwind/walk.h"

#include <errno.h>

enum { SLEEP_NS = 100000 };

static bool has_begun, has_started, has_profile;
static uint64_t inherited_bytes;

void hs_record_blind_spots(void *unused) {
    (void)unused;
    const char *path = hs_process.shadowing_path;
    uint32_t *flags = &recorder->store.header->flags;
    if (hs_process.samples_python_pools)
        __atomic_fetch_or(flags, HS_FLAG_PYTHON_POOLS, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(flags, ~(uint32_t)HS_FLAG_PYTHON_POOLS, __ATOMIC_RELAXED);
    if (path && !recorder->store.header->shadowing_path)
        recorder->store.header->shadowing_path =
            hs_store_text(&recorder->store, path, strlen(path));
    hs_store_notice(&recorder->store, hs_process.blind_spots);
}

static bool open_profile(uint32_t parent_pid, uint32_t flags) {
    const struct hs_settings *settings = &hs_process.settings;
    if (!hs_phase_sees_forks() || !hs_recorder_open(recorder, settings, hs_modules_find_code)) {
        hs_warn_of_loss("start", NULL, ENOMEM,
                        "this process is not profiled. Raise its memory limit.");
        return false;
    }
    struct hs_header *header = recorder->store.header;
    header->pid = hs_process.pid;
    header->parent_pid = parent_pid;
    header->flags = flags | (HS_ATTACHES ? HS_FLAG_ATTACHED : 0) |
                    (settings->live ? 0 : HS_FLAG_MEMORY_ONLY) |
                    (settings->mmap ? HS_FLAG_MMAP : 0);
    if (settings->uses_libunwind) header->flags |= HS_FLAG_LIBUNWIND;
    header->min_lifetime_ns = settings->min_lifetime_ns;
    header->inherited_bytes = inherited_bytes;
    struct hs_span command = hs_environment_command();
    header->command = hs_store_text(&recorder->store, command.text, command.bytes);
    header->program = hs_sites_module(&recorder->sites, hs_auxiliary(AT_ENTRY));
    if (!settings->enabled) hs_store_notice(&recorder->store, HS_NOTICE_STOPPED);
    hs_record_blind_spots(NULL);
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

static void record_notice(uint32_t notice) {
    hs_store_notice(&recorder->store, notice);
}

static bool open_first_profile(uint32_t parent_pid) {
    const struct hs_settings *settings = &hs_process.settings;
    hs_walk_open(settings->max_size_bytes / 8,
                 (struct hs_free_watch){hs_filter_add, hs_filter_remove});
    hs_python_open(settings->python);
    HS_STORE(hs_libunwind_wanted, settings->uses_libunwind ? record_notice : NULL, RELAXED);
    find_clock();
    hs_process.seed = settings->seeded
                          ? settings->seed
                          : hs_hash(hs_now_ns(), hs_process.pid, (uintptr_t)hs_phase_page);
    return open_profile(parent_pid, 0);
}

// Runs inside the first allocation, which may come from anywhere in libc or the loader, so it
// takes none of their locks.
static bool start(void) {
    struct hs_settings *settings = &hs_process.settings;
    uint32_t parent_pid = hs_proc_open();
    hs_warn_open();
    // A setuid program's environment is its caller's, who must not choose where it writes.
    if (hs_auxiliary(AT_SECURE)) return false;
    hs_process.pid = hs_pid();
    hs_environment_read(settings, hs_process.pid);
    if (settings->only_pid && settings->only_pid != hs_process.pid) return false;
    hs_output_open(settings->output, hs_environment_get("PWD"));
    if (!open_first_profile(parent_pid)) return false;
    hs_process_want_file();
    hs_recorder_maintain(recorder, false);
    return true;
}

// Nothing of the parent's is kept: copying would slow every fork, and a tree would count it twice.
static void forget_parent(void) {
    inherited_bytes += (uint64_t)recorder->live_sum.bytes;
    hs_recorder_abandon(recorder);
    hs_syscall_after_fork();
    hs_proc_after_fork();
    hs_walk_after_fork();
    hs_python_stack_after_fork();
    hs_thread_data_after_fork();
    hs_disk_wait_recover(true);
    if (hs_process.listener_calls) hs_process.listener_calls->after_fork();
    hs_process.threads = (struct hs_threads){0};
}

static bool start_child(void) {
    uint32_t parent_pid = hs_process.pid;
    if (!has_profile) return false;
    // This may be running in the child's own vfork child, so the fork handler's word is better.
    uint32_t pid = hs_phase_page->forked_pid;
    hs_process.pid = pid ? pid : hs_pid();
    hs_process.seed = hs_hash(hs_process.seed, hs_process.pid, hs_now_ns());
    return hs_process.settings.children && open_profile(parent_pid, HS_FLAG_FORKED);
}

// Another thread may have forked in the middle of the first start, and then the child starts anew.
static void start_once(void) {
    // A handler must not fork, jump or exit with the profile half made.
    uint64_t signals = hs_block_signals();
    if (hs_phase_claim()) {
        struct hs_libc_call libc_call = hs_enter_libc();
        if (__atomic_exchange_n(&has_begun, true, __ATOMIC_SEQ_CST)) forget_parent();
        has_profile = HS_ATTACHES || has_started ? start_child() : start();
        HS_STORE(hs_process.is_left_out, !has_profile, RELAXED);
        HS_STORE(has_started, true, RELEASE);
        hs_leave_libc(libc_call);
        hs_phase_publish(has_profile);
        if (has_profile && HS_LOAD(hs_phase_page->has_missed_blocks, SEQ_CST))
            hs_recorder_drop_sample(recorder);
    }
    hs_restore_signals(signals);
}

// Makes the thread part of this process's profile, with nothing of its parent's.
static void join(void) {
    if ((HS_ATTACHES || hs_self.profile) && hs_self.profile != hs_process.profile) {
        uint64_t top = hs_buffer_top(&hs_self.buffer);
        hs_self.buffer = (struct hs_buffer){.end = top};
        hs_self.published_bytes = top;
        hs_self.data = NULL;
        hs_self.serial = hs_self.thread = 0;
    }
    hs_self.profile = hs_process.profile;
}

bool hs_start_up(void) {
    if (HS_ATTACHES && !HS_LOAD(has_profile, ACQUIRE)) return false;
    if (hs_process_phase() == HS_UNPREPARED) start_once();
    for (uint64_t ns = 0; ns < HS_SHORT_TIMEOUT_NS / 2 && hs_process_phase() == HS_PREPARING;
         ns += SLEEP_NS)
        hs_sleep(SLEEP_NS);
    if (!hs_process_is_profiled()) return false;
    join();
    return true;
}

bool hs_start_attached(const char *entries) {
    struct hs_settings *settings = &hs_process.settings;
    uint32_t parent_pid = hs_proc_open();
    hs_warn_open();
    hs_process.pid = hs_pid();
    hs_environment_take(settings, entries);
    settings->live = true;
    settings->scans_at_exit = false;
    inherited_bytes = 0;
    has_begun = true;
    return open_first_profile(parent_pid);
}

// A child that is forked between the two stores is as well prepared as any.
void hs_start_recording(void) {
    HS_STORE(hs_process.is_left_out, false, RELAXED);
    HS_STORE(has_profile, true, SEQ_CST);
    hs_phase_publish(true);
}

void hs_stop_recording(void) {
    HS_STORE(has_profile, false, SEQ_CST);
    hs_phase_publish(false);
    HS_STORE(hs_process.is_left_out, false, RELAXED);
}

void hs_forget_profile(void) {
    if (hs_process.pid != hs_pid())
        forget_parent();
    else
        hs_recorder_abandon(recorder);
    hs_process.threads = (struct hs_threads){0};
    hs_modules_forget();
    hs_filter_clear();
}
