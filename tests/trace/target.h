// Targets for freeze_process. Each is a fork of the test, and so has the test's addresses.
#ifndef HEAPSIEVE_TESTS_TRACE_TARGET_H
#define HEAPSIEVE_TESTS_TRACE_TARGET_H

#include "report/trace/freeze.h"
#include "tests/support/support.h"

#include <stdatomic.h>
#include <unistd.h>

// Shared by the test and its latest target.
extern struct board {
    atomic_int is_ready;
    atomic_int must_end;
    atomic_long count;
} * board;

#define AWAIT(condition) \
    while (!(condition)) usleep(200)

// Waits until the body has set is_ready. Its result is the target's exit status.
pid_t start_target(int (*body)(int), int argument);

// Sets must_end, and requires an exit status of zero.
void end_target(pid_t pid);

// A body that does nothing until then.
int idle(int unused);

// Makes this process, and the targets that it then starts, too large to be copied.
void grow_large(void);

void freeze(pid_t pid, struct image *image);

// Freezes it and lets it go.
void visit(pid_t pid);

// The complaint of a freeze that must fail.
char *refusal_of(pid_t pid);

char state_of(pid_t pid);

// A child of its main thread, or zero.
pid_t child_of(pid_t pid);

#endif
