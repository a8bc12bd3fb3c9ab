#include "report/attach/call.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/trace/registers.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __x86_64__

enum { STACK_BYTES = 512 << 10, MOST_SECONDS = 10, STUB_PATIENCE_MS = 250 };
enum { SIGSETXID = 33, ALIGNMENT_CHECK = 1 << 18 };

// One mapping holds the code, which also guards the stack, the stack, and then all that we send.
struct area {
    uint64_t start, data, request, filters, payload, end;
};

static struct area area_at(const struct call *call, uint64_t start) {
    struct area area = {.start = start, .data = start + PAGE_BYTES + STACK_BYTES};
    area.request = area.data + sizeof(struct stub_data);
    area.filters = area.request + sizeof *call->request;
    area.payload = area.filters + call->filters->count * sizeof(uint64_t);
    area.end = area.payload + call->payload->count;
    return area;
}

static int64_t map(struct injection *injection, uint64_t address, uint64_t bytes, unsigned rights) {
    unsigned flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    return injection_call(
        injection, (struct system_call){SYS_mmap, {address, bytes, rights, flags, UINT64_MAX}});
}

int64_t map_data(struct injection *injection, uint64_t bytes) {
    return map(injection, 0, bytes, PROT_READ | PROT_WRITE);
}

// The process never has it writable, which some sandboxes would forbid.
int64_t map_code(struct injection *injection, uint64_t address, const void *code, size_t count) {
    int64_t page = map(injection, address, PAGE_BYTES, PROT_READ | PROT_EXEC);
    if (page < 0) return page;
    int memory = open(say("/proc/%u/mem", injection->thread->tid).text, O_WRONLY | O_CLOEXEC);
    int error = memory >= 0 && pwrite(memory, code, count, page) >= 0 ? 0 : errno;
    if (memory >= 0) close(memory);
    if (error && !address)
        injection_call(injection, (struct system_call){SYS_munmap, {(uint64_t)page, PAGE_BYTES}});
    return error ? -error : page;
}

// The loader knows a library by the name that opened it. Spelled so, the path is none that the
// program has opened, or will. The memfd's name makes /proc/PID/maps show the usual file name.
static bool send_data(const struct call *call, const struct injection *injection,
                      struct area area) {
    struct stub_data data = {.entries = call->survey->entries,
                             .area = area.start,
                             .area_bytes = area.end - area.start,
                             .system_call = injection->trampolines.system_call,
                             .frame = injection->frame,
                             .request = area.request,
                             .payload = area.payload,
                             .payload_bytes = call->payload->count,
                             .patience.tv_nsec = (long)STUB_PATIENCE_MS * MILLISECOND_NS,
                             .memfd_name = "/" HS_ATTACH_LIBRARY,
                             .entry_name = HS_ATTACH_ENTRY,
                             .path = "/proc/thread-self/fd///////////"};
    struct hs_attach_request *request = call->request;
    request->bytes = sizeof *request;
    request->filters = area.filters;
    request->filter_words = call->filters->count;
    request->result = HS_ATTACH_NO_REPLY;
    uint32_t tid = injection->thread->tid;
    return write_memory(tid, area.data, &data, sizeof data) &&
           write_memory(tid, area.request, request, sizeof *request) &&
           write_memory(tid, area.filters, call->filters->items, area.payload - area.filters) &&
           write_memory(tid, area.payload, call->payload->bytes, call->payload->count);
}

// A thread in setuid holds a lock that dlopen needs, until every other has taken glibc's signal.
static void start_stub(const struct traced_thread *thread, struct area area) {
    struct user_regs_struct registers = thread->registers;
    registers.rip = area.start;
    registers.rsp = registers.rbx = area.data;
    registers.orig_rax = UINT64_MAX;
    registers.eflags &= ~(uint64_t)ALIGNMENT_CHECK;
    uint64_t mask = ~(1ULL << (SIGSETXID - 1));
    ptrace(PTRACE_SETOPTIONS, thread->tid, 0L, (long)PTRACE_O_TRACESYSGOOD);
    ptrace(PTRACE_SETREGS, thread->tid, 0L, &registers);
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof mask, &mask);
}

// Returns whether the thread is stopped where the stub waits. It does not stop at each system call,
// which would make the pause many times longer.
static bool await_stub(struct traced_thread *runner, struct area area) {
    uint64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + (uint64_t)MOST_SECONDS * SECOND_NS;
    struct address_range waits = {area.start + (uint64_t)(stub_waits - stub_start),
                                  area.start + (uint64_t)(stub_end - stub_start)};
    thread_resume(runner);
    for (unsigned polls = 0; clock_now_ns(CLOCK_MONOTONIC) < deadline_ns; polls++) {
        uint64_t outcome;
        if (!read_memory(runner->tid, area.data + offsetof(struct stub_data, outcome), &outcome,
                         sizeof outcome))
            return false;
        if (outcome != STUB_RUNNING) {
            thread_ask_to_stop(runner);
            if (thread_await_stop(runner, deadline_ns) && range_holds(waits, runner->registers.rip))
                return true;
        }
        if (thread_poll(runner) && runner->state == THREAD_GONE) return false;
        if (runner->state == THREAD_STOPPED) thread_resume(runner);
        nap(MIN(polls, 40) + polls / 64);
    }
    return false;
}

static char *take_reply(const struct call *call, uint32_t tid, struct area area) {
    struct hs_attach_request *request = call->request;
    uint32_t pid = call->survey->image.pid;
    const size_t reply = offsetof(struct hs_attach_request, result);
    struct stub_data data;
    if (!read_memory(tid, area.data, &data, sizeof data) ||
        !read_memory(tid, area.request + reply, (char *)request + reply, sizeof *request - reply))
        return text_format("process %u ended", pid);
    request->path[sizeof request->path - 1] = data.message[sizeof data.message - 1] = '\0';
    switch (data.outcome) {
    case STUB_LOADER_BUSY: request->result = HS_ATTACH_BUSY; return NULL;
    case STUB_NOT_LOADED: request->result = HS_ATTACH_ALREADY; return NULL;
    case STUB_NO_MEMFD:
        return text_format("process %u cannot make a file in memory for the library: %s", pid,
                           strerror(data.result < 0 ? (int)-data.result : ENOSPC));
    case STUB_CALLED:
        return request->result != HS_ATTACH_NO_REPLY
                   ? NULL
                   : text_format("the library in process %u did not understand the request", pid);
    default:
        return text_format("process %u could not load the library: %s", pid,
                           *data.message ? data.message : "its loader gave no reason");
    }
}

static char *run_stub(const struct call *call, struct injection *injection, struct area area) {
    struct traced_thread *thread = injection->thread, runner = *thread;
    uint32_t pid = call->survey->image.pid;
    int64_t code = map_code(injection, area.start, stub_start, (size_t)(stub_end - stub_start));
    if (code < 0)
        return text_format("process %u may not map code, as under SELinux without execmem: %s", pid,
                           strerror((int)-code));
    uint8_t xsave[MOST_XSAVE_BYTES];
    struct iovec vectors = {xsave, sizeof xsave};
    if (ptrace(PTRACE_GETREGSET, thread->tid, (long)NT_X86_XSTATE, &vectors) ||
        !send_data(call, injection, area))
        return text_format("cannot write to process %u: %s", pid, strerror(errno));
    start_stub(thread, area);
    if (!await_stub(&runner, area)) {
        thread->state = runner.state == THREAD_GONE ? THREAD_GONE : THREAD_RUNNING;
        return text_format(
            "process %u gave no reply: it ended, called exec, or is very slow. If it "
            "lives, thread %u finishes the request by itself",
            pid, thread->tid);
    }
    uint64_t all = UINT64_MAX;
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof all, &all);
    ptrace(PTRACE_SETREGSET, thread->tid, (long)NT_X86_XSTATE, &vectors);
    return take_reply(call, thread->tid, area);
}

char *call_library(const struct call *call, struct traced_thread *thread) {
    struct injection injection;
    call->request->result = HS_ATTACH_BUSY;
    if (!injection_begin(&injection, thread, call->survey->trampolines)) return NULL;
    uint64_t bytes = area_at(call, 0).end;
    int64_t start = map_data(&injection, bytes);
    char *failure = start < 0 ? text_format("process %u cannot map memory for the library: %s",
                                            call->survey->image.pid, strerror((int)-start))
                              : run_stub(call, &injection, area_at(call, (uint64_t)start));
    if (thread->state != THREAD_STOPPED) {
        injection_abandon(&injection);
        return failure;
    }
    if (start >= 0)
        injection_call(&injection, (struct system_call){SYS_munmap, {(uint64_t)start, bytes}});
    injection_end(&injection);
    return failure;
}

#endif
