#include "report/trace/inject.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/trace/memory.h"
#include "report/trace/registers.h"
#include "report/trace/task.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#ifdef __x86_64__

enum { RED_ZONE_BYTES = 128, SYSCALL_BYTES = 2, SYSCALL_STOP = SIGTRAP | 0x80 };
enum { UC_XSTATE_AND_SS = 7 };
#define GET_RSEQ_CONFIGURATION 0x420f

struct signal_frame {
    uint64_t return_address;
    ucontext_t context;
};

struct frames {
    struct signal_frame exit;
    struct signal_frame restore;
    _Alignas(64) uint8_t xsave[MOST_XSAVE_BYTES];
};

static void find_code(const uint8_t *bytes, size_t count, uint64_t address, const char *code,
                      size_t code_bytes, uint64_t *found) {
    const uint8_t *at = *found ? NULL : memmem(bytes, count, code, code_bytes);
    if (at) *found = address + (uint64_t)(at - bytes);
}

static bool is_libc_code(const struct region *region) {
    const char *name = region->path ? file_name(region->path) : "";
    return region->is_executable && (starts_with(name, "libc.so") || starts_with(name, "libc-2.") ||
                                     starts_with(name, "ld-musl"));
}

struct trampolines trampolines_find(const struct image *image) {
    struct trampolines found = {0};
    uint8_t bytes[4 * PAGE_BYTES];
    for (size_t i = 0; i < image->regions.count; i++) {
        const struct region *region = &image->regions.items[i];
        if (!is_libc_code(region)) continue;
        for (uint64_t at = region->start; at < region->end; at += sizeof bytes - 16) {
            size_t count = image_read(image, at, bytes, MIN(sizeof bytes, region->end - at));
            find_code(bytes, count, at, "\x0f\x05\xc3", 3, &found.system_call);
            find_code(bytes, count, at, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, &found.sigreturn);
            find_code(bytes, count, at, "\xb8\x0f\0\0\0\x0f\x05", 7, &found.sigreturn);
            if (found.system_call && found.sigreturn) return found;
        }
    }
    return found;
}

// Below a coroutine's stack may lie anything. A thread's own ends in its control block.
bool has_room_on_stack(const struct traced_thread *thread, const struct image *image) {
    uint64_t sp = thread->registers.rsp, control_block = thread->registers.fs_base;
    const struct region *stack = image_region_at(image, sp);
    uint8_t xsave[MOST_XSAVE_BYTES];
    size_t bytes = RED_ZONE_BYTES + offsetof(struct frames, xsave) + signal_xsave_of(thread, xsave);
    if (!stack || sp - stack->start < bytes + _Alignof(struct frames)) return false;
    if (stack->path && !strcmp(stack->path, "[stack]")) return true;
    return thread->tid != image->pid && sp < control_block && control_block < stack->end;
}

const char *injection_obstacle(const struct traced_thread *thread, const struct image *image,
                               struct trampolines trampolines) {
    struct task_status status = task_status_of(thread->tid);
    if (status.has_seccomp) return "its seccomp filter might kill it for a fork";
    if (status.has_shadow_stack) return "it has a shadow stack";
    if (!trampolines.system_call || !trampolines.sigreturn) return "it has no shared C library";
    return has_room_on_stack(thread, image) ? NULL : "no thread has room on a stack of its own";
}

static struct iovec remote_bytes(uint64_t address, size_t count) {
    return (struct iovec){(void *)(uintptr_t)address, count};
}

bool write_memory(uint32_t tid, uint64_t address, const void *bytes, size_t count) {
    struct iovec ours = {(void *)bytes, count}, theirs = remote_bytes(address, count);
    return process_vm_writev((pid_t)tid, &ours, 1, &theirs, 1, 0) == (ssize_t)count;
}

bool read_memory(uint32_t tid, uint64_t address, void *bytes, size_t count) {
    struct iovec ours = {bytes, count}, theirs = remote_bytes(address, count);
    return process_vm_readv((pid_t)tid, &ours, 1, &theirs, 1, 0) == (ssize_t)count;
}

// The kernel would abort a restartable sequence on the way back, but will not see that we left one.
static void abort_restartable_sequence(struct traced_thread *thread) {
    uint64_t configuration[3] = {0}, address = 0;
    struct {
        uint64_t flags, start, bytes, abort;
    } sequence;
    if (ptrace(GET_RSEQ_CONFIGURATION, thread->tid, sizeof configuration, configuration) > 0 &&
        read_memory(thread->tid, configuration[0] + sizeof address, &address, sizeof address) &&
        read_memory(thread->tid, address, &sequence, sizeof sequence) &&
        thread->registers.rip - sequence.start < sequence.bytes)
        thread->registers.rip = sequence.abort;
}

static struct signal_frame frame_of(const struct user_regs_struct *r, uint64_t signal_mask,
                                    uint64_t xsave_address, uint64_t sigreturn) {
    // The kernel passes over an alternate stack with senseless flags, and so keeps the thread's.
    struct signal_frame frame = {
        sigreturn, {.uc_flags = UC_XSTATE_AND_SS, .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE}};
    const uint64_t values[] = {r->r8,
                               r->r9,
                               r->r10,
                               r->r11,
                               r->r12,
                               r->r13,
                               r->r14,
                               r->r15,
                               r->rdi,
                               r->rsi,
                               r->rbp,
                               r->rbx,
                               r->rdx,
                               r->rax,
                               r->rcx,
                               r->rsp,
                               r->rip,
                               r->eflags,
                               r->cs | r->ss << 48};
    memcpy(frame.context.uc_mcontext.gregs, values, sizeof values);
    frame.context.uc_mcontext.fpregs = (fpregset_t)(uintptr_t)xsave_address;
    memcpy(&frame.context.uc_sigmask, &signal_mask, sizeof signal_mask);
    return frame;
}

static struct user_regs_struct registers_for(const struct injection *injection,
                                             struct system_call call) {
    struct user_regs_struct registers = injection->thread->registers;
    registers.rip = injection->trampolines.system_call;
    registers.rsp = injection->frame;
    registers.orig_rax = UINT64_MAX;
    registers.rax = (uint64_t)call.number;
    registers.rdi = call.arguments[0];
    registers.rsi = call.arguments[1];
    registers.rdx = call.arguments[2];
    registers.r10 = call.arguments[3];
    registers.r8 = call.arguments[4];
    registers.r9 = call.arguments[5];
    return registers;
}

static bool write_frames(struct injection *injection) {
    const struct traced_thread *thread = injection->thread;
    struct frames frames = {0};
    size_t xsave_bytes = signal_xsave_of(thread, frames.xsave);
    size_t count = offsetof(struct frames, xsave) + xsave_bytes;
    uint64_t start = (thread->registers.rsp - RED_ZONE_BYTES - count) & -_Alignof(struct frames);
    injection->exit_frame = start;
    injection->frame = start + offsetof(struct frames, restore);
    struct user_regs_struct resumed = thread->registers;
    if (thread_was_blocked(thread)) {
        resumed.rax = resumed.orig_rax;
        resumed.rip -= SYSCALL_BYTES;
    }
    struct user_regs_struct exiting =
        registers_for(injection, (struct system_call){.number = SYS_exit});
    uint64_t sigreturn = injection->trampolines.sigreturn;
    frames.exit = frame_of(&exiting, UINT64_MAX, 0, sigreturn);
    frames.restore = frame_of(&resumed, injection->signal_mask,
                              start + offsetof(struct frames, xsave), sigreturn);
    injection->old_bytes = zeroed(count, 1);
    injection->old_count = count;
    return xsave_bytes && read_memory(thread->tid, start, injection->old_bytes, count) &&
           write_memory(thread->tid, start, &frames, count);
}

// The mask changes only while the registers lead to the frame that holds the old one.
bool injection_begin(struct injection *injection, struct traced_thread *thread,
                     struct trampolines trampolines) {
    *injection = (struct injection){.thread = thread, .trampolines = trampolines};
    abort_restartable_sequence(thread);
    uint64_t all = UINT64_MAX;
    if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof all, &injection->signal_mask) ||
        !write_frames(injection)) {
        free(injection->old_bytes);
        return false;
    }
    struct user_regs_struct idle =
        registers_for(injection, (struct system_call){.number = SYS_getpid});
    ptrace(PTRACE_SETREGS, thread->tid, 0L, &idle);
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof all, &all);
    ptrace(PTRACE_SETOPTIONS, thread->tid, 0L, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE));
    return true;
}

// Runs to the next entry to a system call, or exit from one. A SIGSTOP on the way is passed on, and
// takes effect when the thread is let go.
static bool run_to_system_call(struct injection *injection) {
    uint32_t tid = injection->thread->tid;
    for (int event = 0; event != SYSCALL_STOP;) {
        if (ptrace(PTRACE_SYSCALL, tid, 0L, event >> 8 ? 0L : (long)event)) return false;
        for (unsigned polls = 1; (event = thread_event(tid)) == NO_EVENT; polls++) {
            if (polls % 64 == 0 && task_status_of(tid).has_ended) return false;
            nap(polls);
        }
        if (event == EVENT_GONE) return false;
        unsigned long child;
        if (event >> 8 == PTRACE_EVENT_CLONE && !ptrace(PTRACE_GETEVENTMSG, tid, 0L, &child))
            injection->child = (uint32_t)child;
    }
    return true;
}

int64_t injection_call(struct injection *injection, struct system_call call) {
    uint32_t tid = injection->thread->tid;
    struct user_regs_struct registers = registers_for(injection, call);
    if (ptrace(PTRACE_SETREGS, tid, 0L, &registers) || !run_to_system_call(injection) ||
        !run_to_system_call(injection) || ptrace(PTRACE_GETREGS, tid, 0L, &registers))
        return -ESRCH;
    return (int64_t)registers.rax;
}

uint64_t injection_result_address(const struct injection *injection) {
    return injection->frame + offsetof(struct signal_frame, context.uc_mcontext.gregs[REG_RAX]);
}

void injection_abandon(struct injection *injection) {
    free(injection->old_bytes);
}

// It then stops anew where the kernel looks for signals, which is where a call is restarted.
void injection_end(struct injection *injection) {
    struct traced_thread *thread = injection->thread;
    ptrace(PTRACE_SETOPTIONS, thread->tid, 0L, (long)PTRACE_O_TRACESYSGOOD);
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof injection->signal_mask, &injection->signal_mask);
    if (!ptrace(PTRACE_SETREGS, thread->tid, 0L, &thread->registers))
        write_memory(thread->tid, injection->exit_frame, injection->old_bytes,
                     injection->old_count);
    free(injection->old_bytes);
    thread_ask_to_stop(thread);
    thread_resume(thread);
    thread_await_stop(thread, UINT64_MAX);
}

#endif
