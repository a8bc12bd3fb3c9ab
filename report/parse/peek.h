// Reads a profile's header alone, to tell what a file is without loading it.
#ifndef HEAPSIEVE_REPORT_PARSE_PEEK_H
#define HEAPSIEVE_REPORT_PARSE_PEEK_H

#include "report/parse/profile.h"

// Reads only the first header. Returns false, in silence, if there is none.
bool profile_file_peek(const char *path, struct hs_header *header);

#endif
