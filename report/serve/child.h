// Work that reads binaries or whole profiles is done in a child, so that its crashes, leaks and
// delays stay out of the server.
#ifndef HEAPSIEVE_REPORT_SERVE_CHILD_H
#define HEAPSIEVE_REPORT_SERVE_CHILD_H

#include <stdint.h>
#include <sys/types.h>

enum { CHILD_SECONDS = 60, CHILD_GIB = 2 };

// As fork. The child has CHILD_SECONDS until SIGALRM ends it, and CHILD_GIB of memory. It dies with
// the server, and is the first to go when memory is short. It must end with _exit, and the caller
// waits for it by its pid.
pid_t fork_bounded(void);

// For a child: sleeps, without using up its time.
void child_sleep(unsigned seconds);

// Lowers one of this process's limits, unless it is that low already.
void lower_limit(unsigned resource, uint64_t most);

#endif
