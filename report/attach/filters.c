#include "report/attach/filters.h"

#include "report/base/text.h"
#include "report/trace/task.h"
#include "sampler/os/bpf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__

#define UNREADABLE "process %u has a seccomp filter that might kill it, and "
#define NEEDS(name, ...)           \
    {                              \
#name, SYS_##name, true, { \
            __VA_ARGS__            \
        }                          \
    }
#define TRIES(name, ...)            \
    {                               \
#name, SYS_##name, false, { \
            __VA_ARGS__             \
        }                           \
    }

// These stand for arguments that are not known beforehand.
#define AT 0x7f0000000000
#define CWD ((uint64_t)AT_FDCWD)
enum { FD = 100, BYTES = 4096, RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC };
enum { FRESH = MAP_PRIVATE | MAP_ANONYMOUS, LOADED = MAP_PRIVATE | MAP_DENYWRITE };

static const struct {
    const char *name;
    int number;
    bool is_needed; // or else it may fail
    uint64_t arguments[6];
} calls[] = {
    // Ours.
    NEEDS(rt_sigreturn, 0),
    NEEDS(mmap, 0, BYTES, RW, FRESH, UINT64_MAX),
    NEEDS(mmap, 0, BYTES, RX, FRESH, UINT64_MAX),
    NEEDS(mmap, AT, BYTES, RX, FRESH | MAP_FIXED, UINT64_MAX),
    NEEDS(munmap, AT, BYTES),
    NEEDS(memfd_create, AT, MFD_CLOEXEC | MFD_ALLOW_SEALING),
    NEEDS(write, FD, AT, BYTES),
    NEEDS(pselect6, 0, 0, 0, 0, AT),
    TRIES(fcntl, FD, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE),
    TRIES(getpid, 0),
    // The loader's.
    NEEDS(openat, CWD, AT, O_RDONLY | O_CLOEXEC),
    NEEDS(read, FD, AT, BYTES),
    NEEDS(close, FD),
    NEEDS(mmap, 0, BYTES, PROT_READ, LOADED, FD),
    NEEDS(mmap, 0, BYTES, PROT_READ, MAP_PRIVATE, FD),
    NEEDS(mmap, AT, BYTES, RX, LOADED | MAP_FIXED, FD),
    NEEDS(mmap, AT, BYTES, RW, LOADED | MAP_FIXED, FD),
    NEEDS(mmap, AT, BYTES, RW, FRESH | MAP_FIXED, UINT64_MAX),
    NEEDS(mprotect, AT, BYTES, PROT_READ),
    NEEDS(mprotect, AT, BYTES, RW),
    NEEDS(futex, AT, FUTEX_WAKE_PRIVATE, 1),
    NEEDS(futex, AT, FUTEX_WAIT_PRIVATE, 2),
    TRIES(mprotect, AT, BYTES, PROT_NONE),
    TRIES(pread64, FD, AT, BYTES),
    TRIES(fstat, FD, AT),
    TRIES(newfstatat, FD, AT, AT, AT_EMPTY_PATH),
    TRIES(newfstatat, CWD, AT, AT),
    // Its allocator's.
    TRIES(brk, AT),
    TRIES(mmap, 0, BYTES, PROT_NONE, FRESH | MAP_NORESERVE, UINT64_MAX),
    TRIES(madvise, AT, BYTES, MADV_DONTNEED),
    TRIES(getrandom, AT, 8, 1),
    TRIES(sched_getaffinity, 0, BYTES, AT),
};

char *filters_obstacle(uint32_t pid) {
    struct task_status self = task_status_of((uint32_t)gettid());
    if (self.has_seccomp)
        return text_format(UNREADABLE "a command that is under a filter itself cannot read it. Run "
                                      "heapsieve from outside the container",
                           pid);
    if (self.capabilities >> CAP_SYS_ADMIN & 1) return NULL;
    return text_format(UNREADABLE "reading it takes CAP_SYS_ADMIN. Run heapsieve as root", pid);
}

static char *judge(uint32_t pid, const struct sock_filter *code, size_t length, uint64_t pc) {
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct seccomp_data call = {calls[i].number, AUDIT_ARCH_X86_64, pc, {0}};
        memcpy(call.args, calls[i].arguments, sizeof call.args);
        if (hs_bpf_allows(code, length, &call)) continue;
        bool only_fails = hs_bpf_action(code, length, &call) == SECCOMP_RET_ERRNO;
        if (!only_fails || calls[i].is_needed)
            return text_format(
                "process %u has a seccomp filter that %s %s, which loading the library takes", pid,
                only_fails ? "forbids" : "might kill it for", calls[i].name);
    }
    return NULL;
}

static bool is_known(const filter_words *filters, const struct sock_filter *code, size_t length) {
    for (size_t at = 0; at < filters->count; at += 1 + filters->items[at])
        if (filters->items[at] == length &&
            !memcmp(filters->items + at + 1, code, length * sizeof *code))
            return true;
    return false;
}

// The stop would have a timed wait go on through restart_syscall. This makes it begin again.
static void avoid_restart_call(struct traced_thread *thread) {
    if (!thread_was_blocked(thread) || (int64_t)thread->registers.rax != -ERESTART_RESTARTBLOCK)
        return;
    thread->registers.rax = (uint64_t)-ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread->tid, 0L, &thread->registers);
}

char *filters_add(filter_words *filters, uint32_t pid, struct traced_thread *thread, uint64_t pc) {
    struct sock_filter code[BPF_MAXINSNS];
    const struct seccomp_data restart = {SYS_restart_syscall, AUDIT_ARCH_X86_64, pc, {0}};
    char *refusal = NULL;
    for (long index = 0;; index++) {
        long result = ptrace(PTRACE_SECCOMP_GET_FILTER, thread->tid, index, code);
        if (result < 0 && (errno == ENOENT || errno == ESRCH || refusal)) return refusal;
        if (result < 0) {
            refusal = text_format(UNREADABLE "it cannot be read: %s", pid, strerror(errno));
            avoid_restart_call(thread);
            return refusal;
        }
        size_t length = (size_t)result;
        if (!hs_bpf_allows(code, length, &restart)) avoid_restart_call(thread);
        if (refusal || is_known(filters, code, length)) continue;
        refusal = judge(pid, code, length, pc);
        PUSH(*filters, length);
        for (size_t i = 0; i < length; i++) {
            uint64_t word;
            memcpy(&word, code + i, sizeof word);
            PUSH(*filters, word);
        }
    }
}

#endif
