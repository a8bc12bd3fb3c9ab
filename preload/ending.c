#include "preload/ending.h"

#include "preload/process.h"
#include "preload/reporter.h"
#include "preload/resident.h"
#include "preload/thread.h"
#include "preload/warn.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
int execveat(int directory, const char *path, char *const arguments[], char *const variables[],
             int flags);
#endif

static struct hs_ledger *const ledger = &hs_process.ledger;

static struct {
    void (*_exit)(int);
    void (*quick_exit)(int);
    pid_t (*_Fork)(void);
    int (*execv)(const char *, char *const[]);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvp)(const char *, char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int);
    bool ready;
} next;

void hs_ending_prepare(void) {
    if (HS_LOAD(next.ready, ACQUIRE)) return;
    struct hs_libc_visit visit = hs_enter_libc();
    HS_RESOLVE(next, _exit);
    HS_RESOLVE(next, quick_exit);
    HS_RESOLVE(next, _Fork);
    HS_RESOLVE(next, execv);
    HS_RESOLVE(next, execve);
    HS_RESOLVE(next, execvp);
    HS_RESOLVE(next, execvpe);
    HS_RESOLVE(next, fexecve);
    HS_RESOLVE(next, execveat);
    HS_STORE(next.ready, true, RELEASE);
    hs_leave_libc(visit);
}

// A forked child that took no sample leaves no file.
static void write_file_if_missing(void) {
    struct hs_store *store = &ledger->store;
    if (store->is_pinned && store->is_copied) return;
    if (store->attached) {
        int result = hs_store_restore(store);
        if (result)
            hs_warn_of_loss("replace", store->file.path, -result, "it was deleted, and is lost.");
    } else if (store->header->samples || store->header->dropped_samples ||
               !(store->header->flags & HS_FLAG_FORKED)) {
        hs_process_create_file();
    }
}

// Several threads may end the process at once, with or without the ledger's lock. They take turns,
// so that none exits under another's writing. A pid marks the turn, since a fork must not inherit
// it.
static void make_sure_of_file(void) {
    static uint32_t writer;
    const struct timespec nap = {.tv_nsec = HS_MILLISECOND_NS};
    uint64_t signals = hs_block_signals();
    while (__atomic_exchange_n(&writer, hs_process.pid, __ATOMIC_ACQUIRE) == hs_process.pid)
        HS_SYSCALL(futex, &writer, FUTEX_WAIT_PRIVATE, hs_process.pid, &nap);
    write_file_if_missing();
    HS_STORE(writer, 0, RELEASE); // pairs with the exchange above
    hs_restore_signals(signals);
}

static void mark_end(enum hs_end end, int status) {
    struct hs_header *header = ledger->store.header;
    header->end_status = status & 0xff;
    HS_STORE(header->end, end, RELEASE);
}

static void finish(enum hs_end end, int status) {
    if (!hs_process_is_ours()) return;
    // A signal handler that interrupted us may have caught us with the lock.
    enum hs_mode mode = hs_self.mode;
    hs_set_mode(HS_RECORDING);
    if (mode == HS_IN_HOST ? hs_ledger_lock(ledger) : hs_try_lock(&ledger->lock)) {
        if (mode == HS_IN_HOST) hs_buffer_close(&hs_self.buffer);
        hs_float_state floats = hs_float_enter();
        hs_thread_publish(hs_now_ns());
        hs_float_leave(floats);
        hs_timeline_read_resident(&ledger->store, ledger->now_ns);
        if (end != HS_END_EXEC) hs_resident_record();
        hs_threads_publish_others();
        mark_end(end, status);
        make_sure_of_file();
        hs_store_trim(&ledger->store);
        hs_ledger_unlock(ledger);
    } else {
        // The holder may be this thread, a stuck one, or one that is busy with the records.
        mark_end(end, status);
        if (end != HS_END_EXEC) {
            HS_STORE(ledger->store.is_pinned, true, RELAXED);
            make_sure_of_file();
        }
    }
    if (end != HS_END_EXEC) {
        hs_self.is_leaving = true;
        hs_self.buffer.true_end = 0;
        if (ledger->store.file.path[0] && ledger->store.attached)
            hs_reporter_run(ledger->store.file.path);
    }
    hs_set_mode(mode);
}

static void finish_on_exit(int status, void *unused) {
    (void)unused;
    finish(HS_END_EXIT, status);
}

static int quick_exit_status;

static void finish_on_quick_exit(void) {
    finish(HS_END_QUICK_EXIT, quick_exit_status);
}

void hs_ending_open(void) {
    hs_reporter_open(hs_process.settings.report);
    on_exit(finish_on_exit, NULL);
    at_quick_exit(finish_on_quick_exit);
}

HS_EXPORT void quick_exit(int status) {
    hs_ending_prepare();
    quick_exit_status = status;
    next.quick_exit(status);
    __builtin_unreachable();
}

_Noreturn static void exit_at_once(int status) {
    hs_ending_prepare();
    if (hs_process_is_ours() && ledger->store.header->end != HS_END_EXIT)
        finish(HS_END_QUICK_EXIT, status);
    next._exit(status);
    __builtin_unreachable();
}

HS_EXPORT void _exit(int status) {
    exit_at_once(status);
}

HS_EXPORT void _Exit(int status) {
    exit_at_once(status);
}

// fork without handlers, so without ours.
HS_EXPORT pid_t _Fork(void) {
    hs_ending_prepare();
    pid_t pid = next._Fork ? next._Fork() : (errno = ENOSYS, -1);
    if (pid == 0) hs_process_forked();
    return pid;
}

static void before_exec(void) {
    hs_ending_prepare();
    if (hs_process_is_ours() && ledger->store.header->end == HS_END_NONE) finish(HS_END_EXEC, 0);
}

static int after_failed_exec(int result) {
    if (hs_process_is_ours() && ledger->store.header->end == HS_END_EXEC) mark_end(HS_END_NONE, 0);
    return result;
}

#define EXEC(name, ...) \
    (before_exec(), after_failed_exec(next.name ? next.name(__VA_ARGS__) : (errno = ENOSYS, -1)))

HS_EXPORT int execv(const char *path, char *const arguments[]) {
    return EXEC(execv, path, arguments);
}

HS_EXPORT int execve(const char *path, char *const arguments[], char *const variables[]) {
    return EXEC(execve, path, arguments, variables);
}

HS_EXPORT int execvp(const char *file, char *const arguments[]) {
    return EXEC(execvp, file, arguments);
}

HS_EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[]) {
    return EXEC(execvpe, file, arguments, variables);
}

HS_EXPORT int fexecve(int descriptor, char *const arguments[], char *const variables[]) {
    return EXEC(fexecve, descriptor, arguments, variables);
}

HS_EXPORT int execveat(int directory, const char *path, char *const arguments[],
                       char *const variables[], int flags) {
    return EXEC(execveat, directory, path, arguments, variables, flags);
}

enum listed_exec { EXECL, EXECLE, EXECLP };

static int exec_list(enum listed_exec kind, const char *path, const char *first, va_list list) {
    size_t count = 1;
    va_list copy;
    va_copy(copy, list);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *)) count++;
    va_end(copy);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++) arguments[i] = va_arg(list, char *);
    if (kind == EXECLE) return EXEC(execve, path, arguments, va_arg(list, char **));
    return kind == EXECL ? EXEC(execv, path, arguments) : EXEC(execvp, path, arguments);
}

#define LISTED_EXEC(name, kind)                                    \
    HS_EXPORT int name(const char *path, const char *first, ...) { \
        va_list list;                                              \
        va_start(list, first);                                     \
        int result = exec_list(kind, path, first, list);           \
        va_end(list);                                              \
        return result;                                             \
    }

LISTED_EXEC(execl, EXECL)
LISTED_EXEC(execle, EXECLE)
LISTED_EXEC(execlp, EXECLP)
