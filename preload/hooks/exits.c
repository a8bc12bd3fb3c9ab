#include "preload/hooks/exits.h"

#include "preload/hooks/forward.h"
#include "preload/runtime/finish.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/recovery.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
#endif

// Of the C++ ABI, which glibc implements.
extern HS_HIDDEN void *__dso_handle;
int __cxa_atexit(void (*handler)(void *), void *argument, void *module);
void __cxa_finalize(void *module);

static bool has_daemon_handlers;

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

// Unlike on_exit's, a handler that belongs to a module can be removed.
static void finish_on_exit_of_module(void *unused, int status) {
    finish_on_exit(status, unused);
}

void hs_exits_open(void) {
    if (HS_ATTACHES)
        __cxa_atexit((void (*)(void *))(void (*)(void))finish_on_exit_of_module, NULL,
                     __dso_handle);
    else
        on_exit(finish_on_exit, NULL);
    at_quick_exit((void (*)(void))finish_on_quick_exit);
}

void hs_exits_close(void) {
    __cxa_finalize(__dso_handle);
    HS_STORE(has_daemon_handlers, false, RELAXED);
}

_Noreturn static void exit_at_once(int status) {
    hs_finish(HS_END_QUICK_EXIT, status);
    HS_NEXT(_exit)(status);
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
    struct hs_libc_call libc_call = hs_enter_libc();
    if (!__atomic_exchange_n(&has_daemon_handlers, true, __ATOMIC_RELAXED))
        pthread_atfork(NULL, finish_if_in_daemon, forget_daemon_caller);
    hs_leave_libc(libc_call);
    HS_STORE(daemon_caller, &hs_self, RELAXED);
    errno = 0;
    int result = HS_NEXT(daemon)(keeps_directory, keeps_descriptors);
    if (!errno) errno = libc_call.hosts_errno;
    forget_daemon_caller();
    return result;
}

// fork without handlers, so without ours.
HS_EXPORT pid_t _Fork(void) {
    pid_t pid = HS_NEXT(_Fork) ? HS_NEXT(_Fork)() : (errno = ENOSYS, -1);
    if (pid == 0) hs_recover_from_fork();
    return pid;
}
