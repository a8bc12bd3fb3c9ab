// Reads DWARF's little-endian numbers from bytes that may be damaged. Past the end, all is zero.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_CURSOR_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at;
    size_t left;
};

// Passes over that many bytes, or all that are left, and returns them.
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t bytes) {
    struct cursor part = {cursor->at, bytes < cursor->left ? bytes : cursor->left};
    if (part.left) *cursor = (struct cursor){cursor->at + part.left, cursor->left - part.left};
    return part;
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t bytes) {
    struct cursor part = cursor_take(cursor, bytes);
    uint64_t number = 0;
    while (part.left) number = number << 8 | part.at[--part.left];
    return number;
}

// A negative number comes in two's complement.
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed) {
    uint64_t number = 0, byte, shift = 0;
    do {
        byte = cursor_number(cursor, 1);
        if (shift < 64) number |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

#endif
