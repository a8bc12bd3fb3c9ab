// The one function that the command calls in the process. See sampler/format/attach.h.
//
// Recording is switched on after the last binding and off before the first is undone, so no block
// is sampled while some `free` still passes us by.
#include "preload/attach/bindings.h"
#include "preload/attach/hook_table.h"
#include "preload/hooks/blind_spots.h"
#include "preload/hooks/exits.h"
#include "preload/hooks/forward.h"
#include "preload/hooks/mmap.h"
#include "preload/hooks/operators.h"
#include "preload/hooks/prepare.h"
#include "preload/hooks/privileges.h"
#include "preload/hooks/python_binding.h"
#include "preload/hooks/sandbox.h"
#include "preload/runtime/finish.h"
#include "preload/runtime/next.h"
#include "preload/runtime/recovery.h"
#include "preload/runtime/startup.h"
#include "preload/runtime/thread.h"
#include "sampler/format/attach.h"
#include "sampler/proc/self.h"
#include "sampler/record/output.h"
#include "unwind/libunwind/step.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <pthread.h>

#define HOLDS_TIMEOUT_NS (5 * HS_MILLISECOND_NS)

static bool is_bound; // perhaps in part, in a child that was forked meanwhile

static void obey_sandbox(const struct hs_attach_request *request) {
    const uint64_t *word = (const uint64_t *)request->filters, *end = word + request->filter_words;
    for (; word < end; word += 1 + *word) {
        bool is_whole = *word && *word < (uint64_t)(end - word);
        hs_seccomp_add(is_whole ? (const struct sock_filter *)(word + 1) : NULL, *word);
        if (!is_whole) break;
    }
    if (!HS_MAY_CALL(clock_gettime, CLOCK_MONOTONIC, &word)) hs_clock_restrict();
}

// After hs_proc_open, which finds out whether the question is safe.
static void obey_ban_on_counter(void) {
    int mode = PR_TSC_ENABLE;
    HS_SYSCALL(prctl, PR_GET_TSC, &mode);
    if (mode == PR_TSC_SIGSEGV) hs_clock_restrict();
}

// Once: the functions that the hooks forward to are in modules that stay loaded.
static bool prepare_hooks(void) {
    static bool is_prepared;
    if (is_prepared) return true;
    const char *const basics[] = {"malloc", "calloc", "realloc", "free"};
    for (size_t i = 0; i < sizeof basics / sizeof *basics; i++)
        if (!hs_look_up_first(basics[i]).is_function) return false;
    hs_malloc_prepare();
    hs_next_shorten();
    hs_jemalloc_prepare();
    hs_aliases_prepare();
    hs_operators_prepare();
    hs_forward_resolved();
    hs_sandbox_prepare();
    hs_bindings_find();
    return is_prepared = true;
}

static void tell_path(struct hs_attach_request *request) {
    struct hs_line path = HS_LINE(request->path);
    if (recorder->storage.place != HS_IN_MEMORY) hs_line_add(&path, recorder->storage.file.path);
}

// A thread that is held up inside the library keeps the old profile, until the next request.
static bool release_profile(void) {
    if (!hs_phase_await_holds(HOLDS_TIMEOUT_NS)) return false;
    hs_threads_close();
    hs_forget_profile();
    return true;
}

static void record_size_and_age(void) {
    struct hs_header *header = recorder->store.header;
    hs_timeline_read_resident(&recorder->store, 0);
    header->attach_resident_bytes = header->resident_bytes;
    header->attach_anonymous_bytes = header->resident_bytes - header->resident_file_bytes;
    header->attach_age_ns = hs_proc_age_ns();
}

// Returns the error number of the last output that failed, or zero if one worked.
static int create_file(const char *outputs) {
    struct hs_settings *settings = &hs_process.settings;
    uint64_t timeout_ns = HS_LONG_TIMEOUT_NS, signals;
    if (!hs_storage_lock(&recorder->storage, &timeout_ns, &signals)) return EBUSY;
    int result = -ENOENT;
    for (; result && *outputs; outputs += strlen(outputs) + 1) {
        result = -EINVAL;
        if (!hs_option_set(hs_option_find("OUTPUT", strlen("OUTPUT")), outputs, settings)) continue;
        hs_output_open(settings->output, NULL);
        result = hs_storage_create(&recorder->storage,
                                   hs_output_path(settings->output, recorder->store.header),
                                   &timeout_ns);
    }
    hs_storage_unlock(&recorder->storage, signals);
    hs_process.wants_file = false;
    return -result;
}

static int unbind(void) {
    if (is_bound) hs_python_unbind();
    int error = is_bound ? hs_unbind() : 0;
    is_bound = error;
    return error;
}

static void load_libunwind(void) {
    struct hs_libc_call libc_call = hs_enter_libc();
    hs_libunwind_open();
    hs_leave_libc(libc_call);
}

// The file is made between the two steps of the binding, which gives a lazy call that has found the
// original time to store it.
static enum hs_attach_result open_and_bind(struct hs_attach_request *request) {
    hs_process.blind_spots = 0;
    hs_blind_spots_find();
    if (!hs_start_attached(request->variables)) return HS_ATTACH_NO_MEMORY;
    record_size_and_age();
    if (hs_libunwind_wanted) load_libunwind();
    unsigned kinds =
        HS_HOOK_HEAP | HS_HOOK_PROCESS | (hs_process.settings.mmap ? HS_HOOK_MAPPING : 0);
    hs_mmap_attach(hs_process.settings.mmap);
    is_bound = true;
    if ((request->error = hs_bind_symbols(kinds))) return HS_ATTACH_UNBINDABLE;
    if ((request->error = create_file(request->outputs))) return HS_ATTACH_NO_FILE;
    if ((request->error = hs_bind_slots(kinds))) {
        HS_SYSCALL(unlinkat, AT_FDCWD, recorder->storage.file.path, 0);
        return HS_ATTACH_UNBINDABLE;
    }
    if (hs_bindings_take_bypass()) hs_process.blind_spots |= HS_NOTICE_DEEP_BOUND;
    hs_python_bind();
    hs_record_blind_spots(NULL);
    hs_recorder_publish_losses(recorder);
    tell_path(request);
    return HS_ATTACH_DONE;
}

static void set_handlers(bool is_attached) {
    struct hs_libc_call libc_call = hs_enter_libc();
    hs_exits_close();
    if (is_attached) {
        hs_threads_open();
        pthread_atfork(NULL, NULL, hs_recover_from_fork);
        hs_exits_open();
    }
    hs_leave_libc(libc_call);
}

// Starts a forked child's profile, if that is still to do.
static bool has_profile(void) {
    struct hs_guard guard;
    if (!hs_enter(&guard)) return false;
    hs_leave(guard);
    return true;
}

static enum hs_attach_result attach(struct hs_attach_request *request) {
    if (hs_look_up_unlikely(RTLD_DEFAULT, "heapsieve_functions")) return HS_ATTACH_ALREADY;
    if (has_profile()) {
        hs_privileges_provide(HS_LOSES_FILE); // a forked child may have no file yet
        tell_path(request);
        return HS_ATTACH_ALREADY;
    }
    if (hs_process_phase() == HS_PREPARING || hs_process_is_profiled()) return HS_ATTACH_BUSY;
    hs_stop_recording();
    if (!release_profile()) return HS_ATTACH_BUSY;
    hs_proc_open();
    obey_ban_on_counter();
    if (!prepare_hooks()) return HS_ATTACH_UNBINDABLE;
    set_handlers(true);
    enum hs_attach_result result = open_and_bind(request);
    if (result == HS_ATTACH_DONE) {
        hs_start_recording();
    } else {
        unbind();
        hs_forget_profile();
        set_handlers(false);
    }
    return result;
}

static enum hs_attach_result detach(struct hs_attach_request *request) {
    bool had_profile = has_profile(), was_bound = is_bound;
    if (!had_profile && (hs_process_phase() == HS_PREPARING || hs_process_is_profiled()))
        return HS_ATTACH_BUSY;
    if (had_profile) {
        hs_finish(HS_END_DETACHED, 0);
        tell_path(request);
    }
    hs_stop_recording();
    request->error = unbind();
    if (hs_bindings_take_bypass() && had_profile) {
        hs_store_notice(&recorder->store, HS_NOTICE_DEEP_BOUND);
        hs_recorder_publish_losses(recorder);
    }
    release_profile();
    set_handlers(false);
    return was_bound ? HS_ATTACH_DONE : HS_ATTACH_ALREADY;
}

// The loader lists us under a descriptor that is now closed. A debugger would open that path, find
// a descriptor of its own there, and might block on it with the process stopped.
static void forget_descriptor(void) {
    for (struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (map->l_ld == _DYNAMIC && !strncmp(map->l_name, "/proc/", strlen("/proc/")) &&
            strlen(map->l_name) >= strlen(HS_ATTACH_LIBRARY))
            memcpy(map->l_name, HS_ATTACH_LIBRARY, sizeof HS_ATTACH_LIBRARY);
}

static enum hs_attach_result serve(struct hs_attach_request *request) {
    // The thread may have been stopped inside a hook, or in a handler that interrupted one.
    if (hs_self.mode != HS_IN_HOST || (int64_t)hs_self.buffer.remaining < 0) return HS_ATTACH_BUSY;
    hs_phase_open();
    if (!hs_phase_sees_forks()) return HS_ATTACH_NO_MEMORY;
    hs_float_state floats = hs_float_enter();
    enum hs_attach_result result = request->action == HS_ATTACH ? attach(request) : detach(request);
    hs_float_leave(floats);
    return result;
}

__attribute__((visibility("default"))) void
heapsieve_attach_entry(struct hs_attach_request *request);
void heapsieve_attach_entry(struct hs_attach_request *request) {
    if (request->bytes < sizeof *request ||
        (request->action != HS_ATTACH && request->action != HS_DETACH))
        return;
    int hosts_errno = errno;
    request->error = 0;
    request->path[0] = '\0';
    memset(request->variables + sizeof request->variables - 2, 0, 2);
    memset(request->outputs + sizeof request->outputs - 2, 0, 2);
    forget_descriptor();
    obey_sandbox(request);
    uint64_t signals = hs_block_signals();
    request->result = serve(request);
    hs_restore_signals(signals);
    errno = hosts_errno;
}
