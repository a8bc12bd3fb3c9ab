// How long each kind of record is. A field may be appended to a record, so a profile's records may
// be shorter than their structures. The fields that they lack read as zero.
#ifndef HEAPSIEVE_REPORT_PARSE_LENGTHS_H
#define HEAPSIEVE_REPORT_PARSE_LENGTHS_H

#include <stddef.h>

struct record_length {
    unsigned kind;
    size_t least_bytes; // as the kind was first released
    size_t bytes;       // of its structure now
};

// Returns NULL for a kind that this reader does not know, and so skips.
const struct record_length *record_length_of(unsigned kind);

#endif
