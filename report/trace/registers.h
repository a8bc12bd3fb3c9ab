// The registers of a stopped thread, for an image or a signal frame.
#ifndef HEAPSIEVE_REPORT_TRACE_REGISTERS_H
#define HEAPSIEVE_REPORT_TRACE_REGISTERS_H

#include "report/image/image.h"
#include "report/trace/thread.h"

enum { MOST_XSAVE_BYTES = 16 << 10 };

void general_registers_of(const struct traced_thread *thread, uint64_t registers[REGISTER_COUNT]);

// Fills in all but the name.
bool image_thread_of(const struct traced_thread *thread, struct image_thread *result);

// The floating-point and vector state as rt_sigreturn takes it. Returns its size, or zero.
size_t signal_xsave_of(const struct traced_thread *thread, uint8_t area[MOST_XSAVE_BYTES]);

#endif
