// What a snapshot adds to a profile. docs/format.md explains it in prose.
//
// Unpacked, a snapshot is the profile's header and records, byte for byte, and then the records
// below. Only `magic` and `used_bytes` differ, so every reference stays valid, and fields and
// kinds that this code does not know are carried along.
#ifndef HEAPSIEVE_REPORT_PARSE_SNAPSHOT_LAYOUT_H
#define HEAPSIEVE_REPORT_PARSE_SNAPSHOT_LAYOUT_H

#include "sampler/format/layout.h"

#define SNAPSHOT_MAGIC "\x89HSSNAP\n"

enum {
    MAX_UNPACKED_BYTES = 1 << 30, // of one process's snapshot
    MAX_INLINE_DEPTH = 1024,
    MAX_SIGNAL = 64,
};

enum symbol_quality {
    SYMBOLS_LINES,   // debug information
    SYMBOLS_NAMES,   // symbol tables alone, perhaps only of exported functions
    SYMBOLS_MISSING, // the file is gone or unreadable
    SYMBOLS_CHANGED, // the file is another build
};

enum {
    KIND_SNAPSHOT = HS_KIND_FIRST_OF_COMMAND,
    KIND_NAME,
    KIND_MODULE_QUALITY,
    KIND_ADDRESS,
    KIND_LEFT_OUT, // has no fields: a file in the same directory could not be read
    KIND_SCAN,
};

// Comes first, and so shows where the library's records end.
struct stored_snapshot {
    struct hs_record record;
    uint16_t signal;      // that killed the process, or zero if none is known
    uint16_t was_running; // when the snapshot was taken
};

struct stored_name {
    struct hs_record record;
    char text[]; // ends in NUL
};

struct stored_quality {
    struct hs_record record;
    hs_ref module;
    uint32_t quality; // enum symbol_quality
};

// Each reference is to a stored_name, or zero.
struct stored_place {
    hs_ref function;
    hs_ref symbol;
    hs_ref file;
    uint32_t line;
};

// The functions at the address that frames with this module and offset stand for.
struct stored_address {
    struct hs_record record;
    hs_ref module;
    uint32_t offset;
    uint32_t count;               // at least one
    struct stored_place places[]; // innermost first
};

// A piece of what a scan found. Laid end to end, they are what report/scan/encoding.c wrote.
struct stored_scan {
    struct hs_record record;
    uint32_t unused;
    uint64_t words[];
};

#endif
