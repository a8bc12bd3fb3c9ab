// Runs faults_host under ptrace, and tampers with the system calls that come from the library's own
// code. Those of the host and of libc go through.
#ifndef HEAPSIEVE_TESTS_FAULTS_TRACER_H
#define HEAPSIEVE_TESTS_FAULTS_TRACER_H

#include "tests/faults/kit.h"

struct tampering {
    long number;  // count only the calls with this number; zero counts all that can fail
    int first;    // the call to tamper with, from 1
    int error;    // what it fails with, or zero to kill the process as it makes the call
    bool lasting; // later calls of the same kind fail too
    long hit;     // set to that call's number, or to -1 if there were too few calls
};

// Profiles into an empty directory, as PROFILED does. The host gets one argument.
struct outcome run_tampered(struct tampering *tampering, const char *argument);

#endif
