#include "preload/exits.h"

#include "preload/ending.h"
#include "preload/lookup.h"
#include "preload/process.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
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

void hs_exits_prepare(void) {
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

static void finish_on_exit(int status, void *unused) {
    (void)unused;
    hs_ending_finish(HS_END_EXIT, status);
}

static int quick_exit_status;

static void finish_on_quick_exit(void) {
    hs_ending_finish(HS_END_QUICK_EXIT, quick_exit_status);
}

void hs_exits_open(void) {
    on_exit(finish_on_exit, NULL);
    at_quick_exit(finish_on_quick_exit);
}

HS_EXPORT void quick_exit(int status) {
    hs_exits_prepare();
    quick_exit_status = status;
    next.quick_exit(status);
    __builtin_unreachable();
}

_Noreturn static void exit_at_once(int status) {
    hs_exits_prepare();
    hs_ending_finish(HS_END_QUICK_EXIT, status);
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
    hs_exits_prepare();
    pid_t pid = next._Fork ? next._Fork() : (errno = ENOSYS, -1);
    if (pid == 0) hs_process_forked();
    return pid;
}

static void before_exec(void) {
    hs_exits_prepare();
    hs_ending_finish(HS_END_EXEC, 0);
}

static int after_failed_exec(int result) {
    hs_ending_resume();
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
