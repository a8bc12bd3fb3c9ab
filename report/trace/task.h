// What /proc tells of one thread.
#ifndef HEAPSIEVE_REPORT_TRACE_TASK_H
#define HEAPSIEVE_REPORT_TRACE_TASK_H

#include "report/process/proc.h"

struct task_status {
    char name[16];
    bool has_ended;  // a zombie, or gone
    bool is_kernels; // a kernel thread, or a worker such as io_uring's: it runs no user code
    bool is_awake;   // it runs, waits for a processor, or has stopped for its tracer
    bool has_seccomp;
    bool has_shadow_stack;
    bool is_job_stopped;
    bool is_unstoppable; // in vfork, or an uninterruptible sleep
    uint32_t pid;        // of its process; zero if it is gone
    uint32_t threads;    // of its process, zombies too
    uint32_t tracer;
    uint32_t uids[3]; // real, effective and saved
    uint64_t capabilities;
    uint64_t pinned_bytes;
    uint64_t data_bytes; // as RLIMIT_DATA counts them
};

struct task_status task_status_of(uint32_t tid);

// The main thread is first, even if it has ended. The caller frees the items.
pid_list tasks_of(uint32_t pid);

// The first thread that has not ended, or zero.
uint32_t living_task_of(uint32_t pid);

// Whether it sleeps in a write that may be partly done, which a stop would end with a short count.
bool task_is_amid_write(uint32_t tid);

// Whether that system call of the thread's would block until it had moved all its bytes.
bool task_call_moves_all(uint32_t tid, long number, const uint64_t arguments[static 4]);

// Whether its children would be in another pid namespace, the first of them as its init.
bool task_forks_elsewhere(uint32_t tid);

// The number after `label` at the start of a line, or zero.
uint64_t labelled_number(const char *text, const char *label, unsigned base);

#endif
