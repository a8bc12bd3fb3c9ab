#include "preload/hooks/exits.h"

#include "preload/runtime/finish.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/process.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
int execveat(int directory, const char *path, char *const arguments[], char *const variables[],
             int flags);
#endif

static struct {
    void (*_exit)(int);
    int (*daemon)(int, int);
    pid_t (*_Fork)(void);
    int (*execv)(const char *, char *const[]);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvp)(const char *, char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int);
    bool ready;
} next;

void hs_exits_prepare(void) {
    if (HS_LOAD(next.ready, ACQUIRE)) return;
    struct hs_libc_call libc_call = hs_enter_libc();
    HS_RESOLVE(next, _exit);
    HS_RESOLVE(next, daemon);
    HS_RESOLVE(next, execv);
    HS_RESOLVE(next, execve);
    HS_RESOLVE(next, execvp);
    HS_RESOLVE(next, execvpe);
    HS_RESOLVE(next, fexecve);
    // These two came with glibc 2.34.
    next._Fork = (__typeof__(next._Fork))hs_look_up_unlikely(RTLD_NEXT, "_Fork");
    next.execveat = (__typeof__(next.execveat))hs_look_up_unlikely(RTLD_NEXT, "execveat");
    HS_STORE(next.ready, true, RELEASE);
    hs_leave_libc(libc_call);
}

static void finish_on_exit(int status, void *unused) {
    (void)unused;
    hs_finish(HS_END_EXIT, status);
}

// quick_exit has no hook, since it has two versions and each program must bind its own. glibc calls
// its handlers as it calls those of __cxa_atexit: with their argument, and then the status.
static void finish_on_quick_exit(void *unused, int status) {
    (void)unused;
    hs_finish(HS_END_QUICK_EXIT, status);
}

void hs_exits_open(void) {
    on_exit(finish_on_exit, NULL);
    at_quick_exit((void (*)(void))finish_on_quick_exit);
}

_Noreturn static void exit_at_once(int status) {
    hs_exits_prepare();
    hs_finish(HS_END_QUICK_EXIT, status);
    next._exit(status);
    __builtin_unreachable();
}

HS_EXPORT void _exit(int status) {
    exit_at_once(status);
}

HS_EXPORT void _Exit(int status) {
    exit_at_once(status);
}

// daemon's parent ends with an _exit inside libc, so the last of our code that it runs is a fork
// handler. That also runs if the fork fails, which only errno tells.
static const struct hs_self *daemon_caller;

static void finish_if_in_daemon(void) {
    if (HS_LOAD(daemon_caller, RELAXED) == &hs_self && errno != EAGAIN && errno != ENOMEM &&
        errno != ENOSYS && errno != EPERM)
        hs_finish(HS_END_QUICK_EXIT, 0);
}

static void forget_daemon_caller(void) {
    HS_STORE(daemon_caller, NULL, RELAXED);
}

HS_EXPORT int daemon(int keeps_directory, int keeps_descriptors) {
    static bool has_handlers;
    hs_exits_prepare();
    struct hs_libc_call libc_call = hs_enter_libc();
    if (!__atomic_exchange_n(&has_handlers, true, __ATOMIC_RELAXED))
        pthread_atfork(NULL, finish_if_in_daemon, forget_daemon_caller);
    hs_leave_libc(libc_call);
    HS_STORE(daemon_caller, &hs_self, RELAXED);
    errno = 0;
    int result = next.daemon(keeps_directory, keeps_descriptors);
    if (!errno) errno = libc_call.hosts_errno;
    forget_daemon_caller();
    return result;
}

// fork without handlers, so without ours.
HS_EXPORT pid_t _Fork(void) {
    hs_exits_prepare();
    pid_t pid = next._Fork ? next._Fork() : (errno = ENOSYS, -1);
    if (pid == 0) hs_process_forked();
    return pid;
}

static void before_exec(void) {
    hs_exits_prepare();
    hs_finish(HS_END_EXEC, 0);
}

static int after_failed_exec(int result) {
    hs_finish_undo_exec();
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
