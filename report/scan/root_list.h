// The roots of one image, as ranges of its memory and values in its registers.
#ifndef HEAPSIEVE_REPORT_SCAN_ROOT_LIST_H
#define HEAPSIEVE_REPORT_SCAN_ROOT_LIST_H

#include "report/image/image.h"
#include "report/scan/findings.h"

struct root {
    const char *name;
    const char *place; // as in found_root
    enum root_kind kind;
    uint64_t start;  // that offsets in it count from
    bool is_unnamed; // it stands for all of a module's data that has no symbol
};

struct root_range {
    struct address_range range;
    uint32_t root;
};

// A value in a register.
struct root_word {
    uint64_t value;
    uint32_t root;
};

// All zero is empty.
struct roots {
    VECTOR(struct root) list;
    VECTOR(struct root_range) ranges; // none overlaps another; one inside a block is a stack or TLS
    VECTOR(struct root_word) words;
    VECTOR(const char *) notices;
    bool lacks_memory;    // some of them cannot be read; a notice says which
    bool has_dead_memory; // some may be dead frames; a notice says so
    struct string_pool strings;
};

#endif
