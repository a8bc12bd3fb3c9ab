// A profile's bytes as they lie in a file. A raw profile lies there as it is. A snapshot has its
// header, then a 64-bit length, then that many bytes: its records as one zlib stream. Another
// snapshot may follow.
#ifndef HEAPSIEVE_REPORT_PARSE_PACKING_H
#define HEAPSIEVE_REPORT_PARSE_PACKING_H

#include "report/base/memory.h"
#include "sampler/format/layout.h"

#include <stdio.h>

typedef VECTOR(char) byte_list;

// Reads the next profile into an empty list, for profile_parse. Returns NULL, or what is wrong, to
// follow the file's name. The caller frees both.
char *unpack_profile(FILE *in, byte_list *image);

// Whether a file is long enough for the snapshot at its start, without unpacking that. Returns as
// unpack_profile does.
char *check_packed_length(int descriptor, const struct hs_header *header, uint64_t file_bytes);

// Writes an unpacked snapshot. A failure shows in ferror(out).
void pack_snapshot(FILE *out, const byte_list *image);

#endif
