// The attach library's file, as it is sent to a process.
#ifndef HEAPSIEVE_REPORT_ATTACH_PAYLOAD_H
#define HEAPSIEVE_REPORT_ATTACH_PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

struct payload {
    uint8_t *bytes; // only as far as the loader reads
    size_t count;
    unsigned glibc_minor; // it needs glibc 2.this
};

// Returns NULL, or why it failed. The caller frees that, and the bytes.
char *payload_read(const char *path, struct payload *payload);

// 34 for "GLIBC_2.34", and zero for any other kind of name.
unsigned glibc_minor_of(const char *version);

#endif
