#include "preload/hooks/sandbox.h"

#include "preload/hooks/privileges.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/process.h"
#include "preload/runtime/recovery.h"
#include "sampler/os/bpf.h"
#include "sampler/os/warn.h"
#include "sampler/proc/self.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sched.h>

enum { MEMORY_RESERVE_BYTES = 4 << 20, MOST_SLEEPS = 250, SLEEP_NS = 200000 };

// Both are variadic, and get their arguments where a plain function would. Where the last of
// syscall's is on the stack, the tail call leaves it there, untouched.
typedef long forwarder(long a, long b, long c, long d, long e, long f HS_SEVENTH_ARGUMENT(long g));

// Allocators call these as they start, when we could not look anything up.
static long trap(long number, long a, long b, long c, long d, long e, long f) {
    long result = hs_trap(number, a, b, c, d, e, f);
    if (result >= 0 || result < -4095) return result;
    errno = (int)-result;
    return -1;
}

static long trap_prctl(long option, long a, long b, long c, long d) {
    return trap(SYS_prctl, option, a, b, c, d, 0);
}

static long slow_syscall(long number, long a, long b, long c, long d, long e, long f);

static struct {
    void (*slow_syscall)(void); // here, so that it too is called as a forwarder
    void (*syscall)(void);
    void (*prctl)(void);
} next = {(void (*)(void))slow_syscall, (void (*)(void))trap, (void (*)(void))trap_prctl};

void hs_sandbox_prepare(void) {
    HS_RESOLVE(next, syscall);
    HS_RESOLVE(next, prctl);
}

// What a call is about to forbid.
struct confinement {
    bool has_filter;
    bool is_strict;
    bool binds_all_threads;
    bool forbids_counter;
    const struct sock_fprog *program;
};

static struct confinement by_prctl(long option, long mode, long program) {
    bool is_seccomp = (int)option == PR_SET_SECCOMP;
    return (struct confinement){.has_filter = is_seccomp && mode == SECCOMP_MODE_FILTER && program,
                                .is_strict = is_seccomp && mode == SECCOMP_MODE_STRICT,
                                .forbids_counter =
                                    (int)option == PR_SET_TSC && (int)mode == PR_TSC_SIGSEGV,
                                .program = (const void *)program};
}

// libseccomp finds out what the kernel offers with calls that must fail.
static struct confinement by_seccomp(unsigned operation, unsigned flags, long program) {
    return (struct confinement){.has_filter = operation == SECCOMP_SET_MODE_FILTER && program,
                                .is_strict =
                                    operation == SECCOMP_SET_MODE_STRICT && !flags && !program,
                                .binds_all_threads = flags & SECCOMP_FILTER_FLAG_TSYNC,
                                .program = (const void *)program};
}

static bool is_unreadable(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes + HS_PAGE_BYTES; at += HS_PAGE_BYTES)
        if (hs_try_reading((uintptr_t)start + (at < bytes ? at : bytes - 1)) == -EFAULT)
            return true;
    return false;
}

static bool is_plausible(const struct sock_fprog *program) {
    return !is_unreadable(program, sizeof *program) && program->len && program->filter &&
           program->len <= BPF_MAXINSNS &&
           !is_unreadable(program->filter, program->len * sizeof *program->filter);
}

static bool forbids(struct confinement confinement, struct seccomp_data call) {
    call.arch = HS_AUDIT_ARCH;
    call.instruction_pointer = (uintptr_t)hs_syscall;
    return confinement.is_strict ||
           !hs_bpf_allows(confinement.program->filter, confinement.program->len, &call);
}

static bool forbids_files(struct confinement confinement) {
    const uint64_t flags = O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC | O_NOCTTY;
    return forbids(confinement,
                   (struct seccomp_data){
                       SYS_openat, .args = {(uint64_t)AT_FDCWD, (uintptr_t) "/", flags, 0600}});
}

// Those of hs_try_writing.
static bool forbids_probes(struct confinement confinement) {
    const uint64_t word = (uintptr_t)&confinement,
                   add = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0);
    return forbids(
        confinement,
        (struct seccomp_data){SYS_futex, .args = {word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, add}});
}

// A call that another thread has had allowed must be made before the filter binds that thread.
static void await_calls_in_flight(void) {
    for (int sleeps = 0; sleeps < MOST_SLEEPS && hs_syscall_is_in_flight(); sleeps++)
        hs_sleep(SLEEP_NS);
}

typedef long caller(long a, long b, long c, long d, long e, long f, long g);

static long confine(struct confinement confinement, caller *call, const long arguments[7]) {
    int hosts_errno = errno, number = 0;
    bool is_filter =
        confinement.is_strict || (confinement.has_filter && is_plausible(confinement.program));
    bool loses_files = is_filter && forbids_files(confinement);
    if (is_filter) {
        hs_privileges_provide(forbids_probes(confinement) ? HS_LOSES_BLOCKS : HS_LOSES_MAPPING);
        hs_map_reserve(MEMORY_RESERVE_BYTES);
        if (loses_files && hs_process_is_profiled() && !hs_process.settings.live)
            hs_warn_of_loss("create", NULL, -HS_REFUSED,
                            "it will be lost. Leave HEAPSIEVE_LIVE at 1.");
        number = confinement.is_strict
                     ? hs_seccomp_add(NULL, 0)
                     : hs_seccomp_add(confinement.program->filter, confinement.program->len);
    }
    if (confinement.forbids_counter ||
        (is_filter && !HS_MAY_CALL(clock_gettime, CLOCK_MONOTONIC, &number)))
        hs_clock_restrict();
    if (is_filter && confinement.binds_all_threads) await_calls_in_flight();
    errno = hosts_errno;
    long result = call(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5], arguments[6]);
    if (is_filter && (int)result < 0) hs_seccomp_remove(number);
    if (loses_files && (int)result >= 0) hs_sandbox_lose(HS_SANDBOX_FILES);
    char name[HS_THREAD_NAME_BYTES];
    if (is_filter) hs_proc_thread_name(name); // which reports it if that is lost
    if (is_filter) hs_privileges_announce();
    return result;
}

static bool is_confining(long option) {
    return (int)option == PR_SET_SECCOMP || (int)option == PR_SET_TSC;
}

HS_COLD static long slow_prctl(long option, long a, long b, long c, long d) {
    return confine(by_prctl(option, a, b), (caller *)HS_LOAD(next.prctl, RELAXED),
                   (const long[7]){option, a, b, c, d});
}

HS_EXPORT long hook_prctl(long option, long a, long b, long c, long d) __asm__("prctl");
long hook_prctl(long option, long a, long b, long c, long d) {
    if (is_confining(option)) return slow_prctl(option, a, b, c, d);
    return ((__typeof__(hook_prctl) *)HS_LOAD(next.prctl, RELAXED))(option, a, b, c, d);
}

static bool is_plain_fork(long number, long flags, long stack) {
#ifdef SYS_fork
    if (number == SYS_fork) return true;
#endif
    return number == SYS_clone && !(flags & CLONE_VM) && !stack;
}

// A signal handler that forks will return into the library, and the child must know by then.
// It must also be told if it has no other way to find out.
HS_COLD static long slow_syscall(long number, long a, long b, long c, long d, long e, long f) {
    caller *call = (caller *)HS_LOAD(next.syscall, RELAXED);
    if (number == SYS_prctl || number == SYS_seccomp)
        return confine(number == SYS_prctl ? by_prctl(a, b, c)
                                           : by_seccomp((unsigned)a, (unsigned)b, c),
                       call, (const long[7]){number, a, b, c, d, e, f});
    long pid = call(number, a, b, c, d, e, f);
    if (pid == 0) hs_recover_from_fork();
    return pid;
}

HS_EXPORT forwarder hook_syscall __asm__("syscall");
long hook_syscall(long number, long a, long b, long c, long d, long e HS_SEVENTH_ARGUMENT(long f)) {
    bool is_slow = number == SYS_seccomp || (number == SYS_prctl && is_confining(a)) ||
                   (is_plain_fork(number, a, b) &&
                    (hs_self.mode != HS_IN_HOST || HS_LOAD(hs_phase_misses_forks, RELAXED)));
    forwarder *call = (forwarder *)(HS_UNLIKELY(is_slow) ? HS_LOAD(next.slow_syscall, RELAXED)
                                                         : HS_LOAD(next.syscall, RELAXED));
    return call(number, a, b, c, d, e HS_SEVENTH_ARGUMENT(f));
}
