// Stops and resumes one thread of another process, so that it notices nothing. Only the thread of
// ours that seized it may use it. If that one ends, the kernel lets the other go on unharmed: no
// stop is ever consumed, so a signal that it was about to take is still delivered.
#ifndef HEAPSIEVE_REPORT_TRACE_THREAD_H
#define HEAPSIEVE_REPORT_TRACE_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

enum thread_state { THREAD_RUNNING, THREAD_STOPPED, THREAD_GONE };

// What the kernel puts in place of a system call's result until it has looked for signals.
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };

struct traced_thread {
    uint32_t tid;
    enum thread_state state;
    bool is_job_stopped; // as by SIGSTOP. It must not be resumed, and stays so when it is let go.
    struct user_regs_struct registers; // while it is stopped
};

// Seizes it and asks it to stop. Returns zero or an error number.
int thread_seize(struct traced_thread *thread, uint32_t tid);

void thread_resume(struct traced_thread *thread);
void thread_ask_to_stop(const struct traced_thread *thread);

// Whether a thread that was asked to stop has stopped or gone. Meanwhile it takes its signals. A
// system call that the stop broke off will start again, unless a signal's handler runs first.
bool thread_poll(struct traced_thread *thread);

// Polls until the deadline, on CLOCK_MONOTONIC. Returns whether it is stopped.
bool thread_await_stop(struct traced_thread *thread, uint64_t deadline_ns);

// Only a stopped thread can be let go. Any other is traced until our thread ends.
void thread_release(struct traced_thread *thread);

// Whether it was stopped in a system call that will start again.
bool thread_was_blocked(const struct traced_thread *thread);

enum { NO_EVENT = -1, EVENT_GONE = -2 };

// Its ptrace stop, as a signal with the event in the next byte, or one of those.
int thread_event(uint32_t tid);

// Lets a thread that has ended go to its grave. Any thread of ours may call this.
void thread_bury(uint32_t tid);

// Sleeps between polls, for longer as their count grows.
void nap(unsigned polls);

#endif
