// Comes first in each file that is built for ThreadSanitizer, and diverts the library's system
// calls.
#ifndef HEAPSIEVE_TESTS_FAULTS_WATCHED_TRAP_H
#define HEAPSIEVE_TESTS_FAULTS_WATCHED_TRAP_H

#include "sampler/os/processor.h"

// As hs_trap, but lets the sanitizer see memory come and go. It would otherwise take an address
// that the kernel gives to two threads in turn for one that they share.
long watched_trap(long number, long a, long b, long c, long d, long e, long f);

#define hs_trap watched_trap

#endif
