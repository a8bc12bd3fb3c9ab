#include "report/attach/remainder.h"

#include "report/attach/call.h"
#include "report/trace/task.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#ifdef __x86_64__

// Runs with the call in its usual registers. rbx points at the saved count, r12 at this code, r13
// holds its length, and r14 leads through a system call to the thread's saved state.
extern const uint8_t remainder_start[], remainder_end[];
_Static_assert(SYS_munmap == 11, "the code below has this number");
__asm__(".pushsection .rodata\n"
        "remainder_start:\n"
        "    syscall; test %rax, %rax; jle 1f; add %rax, (%rbx)\n"
        "1:  mov %r12, %rdi; mov %r13, %rsi; mov $11, %eax; jmp *%r14\n"
        "remainder_end:\n"
        ".popsection");

// What is mapped in the process. Only a vectored call uses more than the code.
struct remainder {
    uint8_t code[64];
    struct msghdr message;
    struct iovec pieces[IOV_MAX];
};

static bool is_vectored(const struct user_regs_struct *registers) {
    return registers->orig_rax == SYS_writev || registers->orig_rax == SYS_sendmsg;
}

// Fills in the pieces that are left, and returns whether there are any.
static bool find_remainder(const struct traced_thread *thread, struct remainder *rest) {
    const struct user_regs_struct *r = &thread->registers;
    struct msghdr message = {.msg_iov = (struct iovec *)r->rsi, .msg_iovlen = r->rdx};
    if ((int64_t)r->rax <= 0 || !task_call_moves_all(thread->tid, (long)r->orig_rax,
                                                     (uint64_t[]){r->rdi, r->rsi, r->rdx, r->r10}))
        return false;
    if (r->orig_rax == SYS_sendmsg && !read_memory(thread->tid, r->rsi, &message, sizeof message))
        return false;
    size_t count = is_vectored(r) ? message.msg_iovlen : 1, left = 0;
    rest->pieces[0] = (struct iovec){(void *)r->rsi, r->rdx};
    if (is_vectored(r) &&
        (count > IOV_MAX || !read_memory(thread->tid, (uint64_t)message.msg_iov, rest->pieces,
                                         count * sizeof *rest->pieces)))
        return false;
    for (size_t i = 0, done = r->rax; i < count; i++) {
        struct iovec piece = rest->pieces[i];
        size_t skipped = MIN(done, piece.iov_len);
        done -= skipped;
        if (skipped < piece.iov_len)
            rest->pieces[left++] =
                (struct iovec){(char *)piece.iov_base + skipped, piece.iov_len - skipped};
    }
    rest->message = (struct msghdr){.msg_iovlen = left};
    return left;
}

bool has_remainder(const struct traced_thread *thread) {
    struct remainder rest;
    return find_remainder(thread, &rest);
}

static struct user_regs_struct registers_for(const struct injection *injection,
                                             const struct remainder *rest, uint64_t start) {
    struct user_regs_struct r = injection->thread->registers;
    if (r.orig_rax == SYS_sendmsg) {
        r.rsi = start + offsetof(struct remainder, message);
    } else if (r.orig_rax == SYS_writev) {
        r.rsi = (uint64_t)rest->message.msg_iov;
        r.rdx = rest->message.msg_iovlen;
    } else {
        r.rsi = (uint64_t)rest->pieces[0].iov_base;
        r.rdx = rest->pieces[0].iov_len;
    }
    r.rax = r.orig_rax;
    r.orig_rax = UINT64_MAX;
    r.rip = r.r12 = start;
    r.r13 = sizeof *rest;
    r.r14 = injection->trampolines.system_call;
    r.rbx = injection_result_address(injection);
    r.rsp = injection->frame;
    return r;
}

void remainder_arrange(const struct survey *survey, struct traced_thread *thread) {
    struct remainder rest = {0};
    struct injection injection;
    if (thread->state != THREAD_STOPPED || !find_remainder(thread, &rest) ||
        task_status_of(thread->tid).has_shadow_stack ||
        !has_room_on_stack(thread, &survey->image) ||
        !injection_begin(&injection, thread, survey->trampolines))
        return;
    memcpy(rest.code, remainder_start, (size_t)(remainder_end - remainder_start));
    int64_t start = map_data(&injection, sizeof rest);
    rest.message.msg_iov = (struct iovec *)(start + (int64_t)offsetof(struct remainder, pieces));
    if (start >= 0 && write_memory(thread->tid, (uint64_t)start, &rest, sizeof rest) &&
        map_code(&injection, (uint64_t)start, &rest, PAGE_BYTES) >= 0) {
        struct user_regs_struct registers = registers_for(&injection, &rest, (uint64_t)start);
        ptrace(PTRACE_SETREGS, thread->tid, 0L, &registers);
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof injection.signal_mask,
               &injection.signal_mask);
        injection_abandon(&injection);
        return;
    }
    if (start >= 0)
        injection_call(&injection,
                       (struct system_call){SYS_munmap, {(uint64_t)start, sizeof rest}});
    injection_end(&injection);
}

#endif
