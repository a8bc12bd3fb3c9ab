#include "report/trace/thread.h"

#include "report/base/clock.h"
#include "report/trace/task.h"

#include <errno.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__

enum { NR_IO_URING_ENTER = 426, NR_EPOLL_PWAIT2 = 441, POLLS_PER_LOOK = 32 };

// After a stop these fail with EINTR, having done nothing. Most do so only on a socket that has a
// timeout. See signal(7).
static const uint16_t broken_by_stops[] = {
    SYS_epoll_wait, SYS_epoll_pwait,  NR_EPOLL_PWAIT2,   SYS_rt_sigtimedwait, SYS_semop,
    SYS_semtimedop, SYS_io_getevents, NR_IO_URING_ENTER, SYS_accept,          SYS_accept4,
    SYS_connect,    SYS_read,         SYS_readv,         SYS_preadv2,         SYS_recvfrom,
    SYS_recvmsg,    SYS_recvmmsg,     SYS_write,         SYS_writev,          SYS_pwritev2,
    SYS_sendto,     SYS_sendmsg,      SYS_sendmmsg,      SYS_sendfile,        SYS_splice,
};

void nap(unsigned polls) {
    nanosleep(&(struct timespec){.tv_nsec = 10000L * MIN(1 + polls / 4, 200)}, NULL);
}

int thread_seize(struct traced_thread *thread, uint32_t tid) {
    *thread = (struct traced_thread){.tid = tid, .state = THREAD_GONE};
    if (ptrace(PTRACE_SEIZE, tid, 0L, (long)PTRACE_O_TRACESYSGOOD)) return errno;
    thread->state = THREAD_RUNNING;
    thread_ask_to_stop(thread);
    return 0;
}

void thread_resume(struct traced_thread *thread) {
    ptrace(PTRACE_CONT, thread->tid, 0L, 0L);
    thread->state = THREAD_RUNNING;
}

void thread_ask_to_stop(const struct traced_thread *thread) {
    ptrace(PTRACE_INTERRUPT, thread->tid, 0L, 0L);
}

int thread_event(uint32_t tid) {
    siginfo_t info = {0};
    if (waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL)) return EVENT_GONE;
    if (!info.si_pid) return NO_EVENT;
    return info.si_code == CLD_TRAPPED ? info.si_status : EVENT_GONE;
}

void thread_bury(uint32_t tid) {
    if (thread_event(tid) == EVENT_GONE) waitpid((pid_t)tid, NULL, WNOHANG | __WALL);
}

// With this code the kernel itself gives EINTR if a handler runs, and otherwise calls again.
static void restart_broken_call(struct traced_thread *thread) {
    struct user_regs_struct *registers = &thread->registers;
    if ((int64_t)registers->rax != -EINTR) return;
    for (size_t i = 0; i < COUNT_OF(broken_by_stops); i++) {
        if (registers->orig_rax != broken_by_stops[i]) continue;
        registers->rax = (uint64_t)-ERESTARTNOHAND;
        ptrace(PTRACE_SETREGS, thread->tid, 0L, registers);
    }
}

bool thread_poll(struct traced_thread *thread) {
    if (thread->state != THREAD_RUNNING) return true;
    int event = thread_event(thread->tid);
    if (event == EVENT_GONE) thread->state = THREAD_GONE;
    if (event < 0 || ptrace(PTRACE_GETREGS, thread->tid, 0L, &thread->registers))
        return event == EVENT_GONE;
    restart_broken_call(thread);
    if (event >> 8 != PTRACE_EVENT_STOP) {
        thread_ask_to_stop(thread); // any stop uses up the request
        ptrace(PTRACE_CONT, thread->tid, 0L, (long)event);
        return false;
    }
    thread->state = THREAD_STOPPED;
    thread->is_job_stopped = (event & 0xff) != SIGTRAP;
    return true;
}

// A main thread's end is not reported while others live, and an exec gives its id to another.
static void look_again(struct traced_thread *thread) {
    struct task_status status = task_status_of(thread->tid);
    if (status.has_ended || status.tracer != (uint32_t)gettid())
        thread->state = THREAD_GONE;
    else
        thread_ask_to_stop(thread);
}

bool thread_await_stop(struct traced_thread *thread, uint64_t deadline_ns) {
    for (unsigned polls = 1; !thread_poll(thread); polls++) {
        if (polls % POLLS_PER_LOOK == 0) look_again(thread);
        if (clock_now_ns(CLOCK_MONOTONIC) > deadline_ns) break;
        nap(polls);
    }
    return thread->state == THREAD_STOPPED;
}

void thread_release(struct traced_thread *thread) {
    if (thread->state != THREAD_STOPPED) return;
    ptrace(PTRACE_DETACH, thread->tid, 0L, 0L);
    thread->state = THREAD_GONE;
}

bool thread_was_blocked(const struct traced_thread *thread) {
    int64_t error = -(int64_t)thread->registers.rax;
    return (int64_t)thread->registers.orig_rax >= 0 && error >= ERESTARTSYS &&
           error <= ERESTART_RESTARTBLOCK;
}

#endif
