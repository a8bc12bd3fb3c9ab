// Turns a place in a code object's bytecode into its line, by any of CPython's three line tables.
// Nothing outside the table is read, whatever it holds.
#ifndef HEAPSIEVE_UNWIND_PYTHON_LINES_H
#define HEAPSIEVE_UNWIND_PYTHON_LINES_H

#include <stddef.h>
#include <stdint.h>

enum { HS_LINE_CACHE_BITS = 9, HS_NO_LINE = INT32_MIN };

struct hs_line_table {
    const uint8_t *data;
    size_t bytes;
    unsigned minor; // Python's version
};

// Tables die and others take their addresses, so an answer is kept with a hash of all that it was
// made from. Hashing that part of a table is many times quicker than decoding it. All zero is
// empty.
struct hs_line_cache {
    struct hs_line_answer {
        uint64_t hash;
        uint32_t read_bytes;
        int32_t lines;
    } answers[1 << HS_LINE_CACHE_BITS];
};

// How many lines past the code's first this offset in bytes is, or HS_NO_LINE.
int32_t hs_python_lines_to(struct hs_line_cache *cache, struct hs_line_table table,
                           uint32_t offset);

#endif
