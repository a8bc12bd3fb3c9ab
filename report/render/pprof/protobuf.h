// Just enough of Protocol Buffers to write a gzipped message.
#ifndef HEAPSIEVE_REPORT_RENDER_PPROF_PROTOBUF_H
#define HEAPSIEVE_REPORT_RENDER_PPROF_PROTOBUF_H

#include "report/base/memory.h"

#include <stdint.h>
#include <stdio.h>

// All zero is an empty message.
typedef VECTOR(uint8_t) message;

// An item of a packed field.
void proto_varint(message *to, uint64_t value);

void proto_number(message *to, unsigned field, uint64_t value);
void proto_string(message *to, unsigned field, const char *text);

// Adds a message or a packed field, and empties it for the next.
void proto_nest(message *to, unsigned field, message *inner);

void proto_write_gzipped(FILE *out, message *whole);

#endif
