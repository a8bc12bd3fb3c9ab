#include "report/trace/permission.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/trace/task.h"
#include "sampler/proc/text.h"

#include <elf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AS_ROOT "Run heapsieve as root, or with CAP_SYS_PTRACE (docker: --cap-add SYS_PTRACE)"

static char *already_traced(uint32_t pid, uint32_t tracer_tid) {
    struct task_status tracer = task_status_of(tracer_tid);
    return text_format("process %u is already traced by %s (pid %u), and can have only one tracer",
                       pid, tracer.name, tracer.pid);
}

static bool is_foreign(uint32_t tid) {
    union {
        Elf64_Ehdr header;
        char bytes[sizeof(Elf64_Ehdr) + 1];
    } file;
    return hs_proc_read(say("/proc/%u/exe", tid).text, file.bytes, sizeof file.bytes) > 0 &&
           (file.header.e_ident[EI_CLASS] != ELFCLASS64 || file.header.e_machine != EM_X86_64);
}

char *trace_obstacle(uint32_t pid) {
    struct task_status status = task_status_of(pid);
    if (!status.pid) return text_format("there is no process %u", pid);
    if (status.pid == (uint32_t)getpid()) return text_format("process %u is this command", pid);
    if (status.pid != pid)
        return text_format("%u is a thread. Give its process, which is %u", pid, status.pid);
    if (status.is_kernels) return text_format("%u is a kernel thread, which has no heap", pid);
    uint32_t tid = living_task_of(pid);
    if (!tid) return text_format("process %u has ended: it is a zombie, with no memory", pid);
    if (is_foreign(tid))
        return text_format("process %u is not a 64-bit x86 program, and only those can be traced",
                           pid);
    return status.tracer ? already_traced(pid, status.tracer) : NULL;
}

static bool is_ours(const struct task_status *status) {
    uid_t uid = getuid();
    return status->uids[0] == uid && status->uids[1] == uid && status->uids[2] == uid;
}

// The kernel gives the entries of such a process to root.
static bool is_undumpable(uint32_t tid, const struct task_status *status) {
    struct stat entry;
    return !stat(say("/proc/%u/mem", tid).text, &entry) && entry.st_uid != status->uids[1];
}

static const char *missing_permission(uint32_t tid, const struct task_status *status) {
    struct task_status self = task_status_of((uint32_t)getpid());
    char scope[8];
    hs_proc_read("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (scope[0] == '3') return "kernel.yama.ptrace_scope is 3, which forbids it until a reboot";
    if (!(self.capabilities >> CAP_SYS_PTRACE & 1)) {
        if (!is_ours(status)) return "it belongs to another user. " AS_ROOT;
        if (is_undumpable(tid, status))
            return "it is not dumpable, as after a change of user. " AS_ROOT;
        if (status->capabilities & ~self.capabilities)
            return "it has capabilities that we lack. " AS_ROOT;
        if (scope[0] == '1' || scope[0] == '2')
            return "Yama forbids it. " AS_ROOT ", or set kernel.yama.ptrace_scope to 0";
    } else if (access(say("/proc/%u/mem", tid).text, R_OK) && !is_ours(status)) {
        return "reading another user's memory takes CAP_DAC_READ_SEARCH too";
    }
    return self.has_seccomp ? "our seccomp filter, or a security module, forbids ptrace"
                            : "it is outside our user namespace, or a security module such as "
                              "SELinux or AppArmor forbids it";
}

char *trace_refusal(uint32_t pid, uint32_t tid, int error) {
    struct task_status status = task_status_of(tid);
    if (status.has_ended) return text_format("process %u ended", pid);
    if (status.tracer) return already_traced(pid, status.tracer);
    if (error != EPERM && error != EACCES)
        return text_format("cannot trace process %u: %s", pid, strerror(error));
    return text_format("no permission to trace process %u: %s", pid,
                       missing_permission(tid, &status));
}
