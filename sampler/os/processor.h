// What the sampler needs that only the processor's own instructions can do. Each processor's file
// provides:
//
//   HS_MACHINE, HS_AUDIT_ARCH, HS_VDSO_CLOCK
//   HS_SEVENTH_ARGUMENT   its arguments after a comma, if a seventh one is passed in a register
//   hs_thread_pointer     an address, with its low bits clear, that no other thread has
//   hs_subtract_exhausts  subtracts, and tells whether the amount was at least the old counter
//   hs_add_in_place       adds, if possible in one instruction, which no signal can split
//   hs_trap               a system call, which returns the result or minus the error number
//   hs_tick               a number that changes every few microseconds, cheaper than the clock
//   hs_sqrt               without libm or errno
//   hs_pause              one turn of a spin
//   hs_float_enter, hs_float_leave
//       A host may round another way, trap on inexact results or read the exception flags. Our
//       arithmetic runs between these two calls, in the default mode, and leaves no trace.
#ifndef HEAPSIEVE_SAMPLER_OS_PROCESSOR_H
#define HEAPSIEVE_SAMPLER_OS_PROCESSOR_H

#if defined(__x86_64__)
#include "sampler/os/x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "sampler/os/aarch64.h"
#else
#error "heapsieve supports x86-64 and little-endian aarch64"
#endif

#endif
