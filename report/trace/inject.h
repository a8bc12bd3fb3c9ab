// Makes system calls in a stopped thread, which needs no tracer to recover from them. Its whole
// state lies in a signal frame below its red zone, and each call returns into rt_sigreturn. We
// step in before that, and put the state back ourselves; if we have died, the thread does.
#ifndef HEAPSIEVE_REPORT_TRACE_INJECT_H
#define HEAPSIEVE_REPORT_TRACE_INJECT_H

#include "report/image/image.h"
#include "report/trace/thread.h"

// Instructions in the target's C library. Each is zero if it was not found.
struct trampolines {
    uint64_t system_call; // followed by a return
    uint64_t sigreturn;
};

struct trampolines trampolines_find(const struct image *image);

struct injection {
    struct traced_thread *thread;
    struct trampolines trampolines;
    uint64_t frame;      // a stack pointer from which a return restores the thread
    uint64_t exit_frame; // one from which it exits with status 0; the lowest byte that we wrote
    uint64_t signal_mask;
    uint8_t *old_bytes; // of the stack
    size_t old_count;
    uint32_t child; // the latest that a call made, by its pid here. It is traced from its birth.
};

// Whether the frames fit on its stack, which must be its own. The image is its live one.
bool has_room_on_stack(const struct traced_thread *thread, const struct image *image);

// Why the thread must not be used, to follow "since"; or NULL. The image is its live one.
const char *injection_obstacle(const struct traced_thread *thread, const struct image *image,
                               struct trampolines trampolines);

// Blocks the thread's signals. If it returns true, end it afterwards.
bool injection_begin(struct injection *injection, struct traced_thread *thread,
                     struct trampolines trampolines);

struct system_call {
    long number;
    uint64_t arguments[6];
};

// Returns the result, or minus an error number: ESRCH if the thread has gone. It must not block.
int64_t injection_call(struct injection *injection, struct system_call call);

// Where the frame holds the result of the system call that the thread was in.
uint64_t injection_result_address(const struct injection *injection);

// Leaves the thread stopped as it was.
void injection_end(struct injection *injection);

// Leaves a thread that is running to restore itself.
void injection_abandon(struct injection *injection);

bool read_memory(uint32_t tid, uint64_t address, void *bytes, size_t count);
bool write_memory(uint32_t tid, uint64_t address, const void *bytes, size_t count);

#endif
