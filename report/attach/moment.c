#include "report/attach/moment.h"

#include "report/attach/remainder.h"
#include "report/trace/registers.h"

#include <stdlib.h>
#include <sys/syscall.h>

#ifdef __x86_64__

#define IN_ALLOCATOR "stays inside its allocator"
#define IN_HANDLER "stays inside a signal handler"
#define IN_GLIBC "stays inside the C library"

static bool is_waiting(const struct traced_thread *thread) {
    return thread_was_blocked(thread) || has_remainder(thread);
}

// Code that is unsafe wherever it is on the stack.
static const char *fault_of_frame(const struct survey *survey, const struct stack_frame *frame) {
    const struct code_map *map = &survey->map;
    uint64_t pc = frame->pc;
    if (range_holds(map->glibc_malloc, pc) || any_holds(&map->allocators, pc) ||
        any_holds(&survey->program_malloc, pc))
        return IN_ALLOCATOR;
    if (range_holds(survey->loader, pc)) return "stays inside the dynamic loader";
    return any_holds(&survey->forking, pc) ? "stays inside fork" : NULL;
}

static bool is_glibc(const struct survey *survey, uint64_t pc) {
    return any_holds(&survey->glibc, pc) || range_holds(survey->loader, pc);
}

static bool is_called_glibc(const struct survey *survey, const struct stack_frame *frame) {
    return !frame->is_signal_return && is_glibc(survey, frame->pc);
}

// A tail call may have hidden the entry of an allocator in the executable. But no allocator waits
// for anything except its own locks, so a thread is outside if it waits otherwise.
static bool may_be_in_program_malloc(const struct survey *survey,
                                     const struct traced_thread *thread,
                                     const struct stack_trace *trace) {
    if (!survey->allocating_program.end) return false;
    if (!is_waiting(thread)) return true;
    for (size_t i = 0; i < trace->frames.count; i++)
        if (any_holds(&survey->waiting, trace->frames.items[i].pc)) return false;
    return thread->registers.orig_rax == SYS_futex;
}

// A frame that has called back into the program, as a thread's start does, is not at work.
static size_t frames_in_library(const struct survey *survey, const struct stack_trace *trace,
                                size_t first) {
    size_t count = 0;
    for (size_t i = first; i < trace->frames.count; i++) {
        const struct stack_frame *frame = &trace->frames.items[i];
        if (any_holds(&survey->map.library, frame->pc))
            count = i + 1;
        else if (!any_holds(&survey->map.system, frame->pc) && !fault_of_frame(survey, frame))
            break;
    }
    return count;
}

// A signal comes as a system call returns, or moves the thread back to make the call again.
static bool is_at_system_call(const struct survey *survey, uint64_t pc) {
    enum { SYSCALL = 0x050f };
    uint16_t code[2];
    return image_read(&survey->image, pc - sizeof *code, code, sizeof code) == sizeof code &&
           (code[0] == SYSCALL || code[1] == SYSCALL);
}

// glibc's frames are safe where they wait in a system call, where a signal found them in one, and
// where they began the thread. PostgreSQL's workers spend their lives above a handler's frame.
static const char *fault_in_glibc(const struct survey *survey, const struct traced_thread *thread,
                                  const struct stack_trace *trace) {
    const struct stack_frame *frames = trace->frames.items;
    size_t first = 0, end = trace->frames.count;
    for (size_t i = 0; i < end; i++)
        if (any_holds(&survey->locking, frames[i].pc)) return IN_GLIBC;
    if (is_waiting(thread))
        while (first < end && is_called_glibc(survey, &frames[first])) first++;
    if (trace->is_whole && end > 1 && range_holds(survey->start_main, frames[end - 2].pc)) end--;
    while (trace->is_whole && end > first && is_called_glibc(survey, &frames[end - 1])) end--;
    if (first == end) return IN_GLIBC;
    for (size_t i = first; i < end; i++) {
        if (frames[i].is_signal_return) {
            if (!trace->is_whole || survey->allocating_program.end ||
                frames_in_library(survey, trace, i))
                return IN_HANDLER;
            if (i + 1 == end) return IN_GLIBC; // the thread's function ended in a tail call
            if (is_at_system_call(survey, frames[i + 1].pc))
                while (i + 1 < end && is_called_glibc(survey, &frames[i + 1])) i++;
        } else if (is_glibc(survey, frames[i].pc)) {
            return IN_GLIBC;
        }
    }
    return NULL;
}

struct moment moment_of(struct survey *survey, const struct traced_thread *thread) {
    uint64_t registers[REGISTER_COUNT];
    general_registers_of(thread, registers);
    struct stack_trace trace = stack_walk(survey->map.walker, registers);
    struct moment moment = {.is_certain = trace.is_whole};
    size_t inside = frames_in_library(survey, &trace, 0);
    if (inside) moment.fault = "stays inside libheapsieve";
    for (size_t i = inside ? inside - 1 : 0; i < trace.frames.count; i++) {
        const char *fault = fault_of_frame(survey, &trace.frames.items[i]);
        if (fault) moment.fault = fault;
    }
    if (!moment.fault) moment.fault = fault_in_glibc(survey, thread, &trace);
    if (!moment.fault && may_be_in_program_malloc(survey, thread, &trace))
        moment.fault = "never waits, so it may be inside the allocator in its executable";
    free(trace.frames.items);
    return moment;
}

#endif
