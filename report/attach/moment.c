#include "report/attach/moment.h"

#include "report/attach/remainder.h"
#include "report/trace/registers.h"

#include <stdlib.h>
#include <sys/syscall.h>

#ifdef __x86_64__

#define IN_ALLOCATOR "stays inside its allocator"
#define IN_GLIBC "stays inside the C library"

static bool is_waiting(const struct traced_thread *thread) {
    return thread_was_blocked(thread) || has_remainder(thread);
}

// Code that is unsafe wherever it is on the stack.
static const char *fault_of_frame(const struct survey *survey, const struct stack_frame *frame) {
    const struct code_map *map = &survey->map;
    uint64_t pc = frame->pc;
    if (frame->is_signal_return) return "stays inside a signal handler";
    if (range_holds(map->glibc_malloc, pc) || any_holds(&map->allocators, pc) ||
        any_holds(&survey->program_malloc, pc))
        return IN_ALLOCATOR;
    if (range_holds(survey->loader, pc)) return "stays inside the dynamic loader";
    return any_holds(&survey->forking, pc) ? "stays inside fork" : NULL;
}

static bool is_glibc(const struct survey *survey, uint64_t pc) {
    return any_holds(&survey->glibc, pc) || range_holds(survey->loader, pc);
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

// glibc's frames are safe where they wait in a system call, and where they began the thread.
static const char *fault_in_glibc(const struct survey *survey, const struct traced_thread *thread,
                                  const struct stack_trace *trace) {
    const struct stack_frame *frames = trace->frames.items;
    size_t first = 0, end = trace->frames.count;
    for (size_t i = 0; i < end; i++)
        if (any_holds(&survey->locking, frames[i].pc)) return IN_GLIBC;
    if (is_waiting(thread))
        while (first < end && is_glibc(survey, frames[first].pc)) first++;
    if (trace->is_whole && end > 1 && range_holds(survey->start_main, frames[end - 2].pc)) end--;
    while (trace->is_whole && end > first && is_glibc(survey, frames[end - 1].pc)) end--;
    if (first == end) return IN_GLIBC;
    for (size_t i = first; i < end; i++)
        if (is_glibc(survey, frames[i].pc)) return IN_GLIBC;
    return NULL;
}

// A frame that has called back into the program, as a thread's start does, is not at work.
static size_t frames_in_library(const struct survey *survey, const struct stack_trace *trace) {
    size_t count = 0;
    for (size_t i = 0; i < trace->frames.count; i++) {
        const struct stack_frame *frame = &trace->frames.items[i];
        if (any_holds(&survey->map.library, frame->pc))
            count = i + 1;
        else if (!any_holds(&survey->map.system, frame->pc) && !fault_of_frame(survey, frame))
            break;
    }
    return count;
}

struct moment moment_of(struct survey *survey, const struct traced_thread *thread) {
    uint64_t registers[REGISTER_COUNT];
    general_registers_of(thread, registers);
    struct stack_trace trace = stack_walk(survey->map.walker, registers);
    struct moment moment = {.is_certain = trace.is_whole};
    size_t inside = frames_in_library(survey, &trace);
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
