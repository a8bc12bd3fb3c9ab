// Expands HEAPSIEVE_OUTPUT into the profile's path.
#ifndef HEAPSIEVE_SAMPLER_RECORD_OUTPUT_H
#define HEAPSIEVE_SAMPLER_RECORD_OUTPUT_H

#include "sampler/format/layout.h"

// Remembers the current directory, which a relative pattern means wherever the host goes later.
// `likely_directory` is $PWD, or NULL.
void hs_output_open(const char *pattern, const char *likely_directory);

// An absolute path that lasts until the next call, or NULL if it would be too long. Creates the
// directories from the first placeholder on.
const char *hs_output_path(const char *pattern, const struct hs_header *header);

#endif
