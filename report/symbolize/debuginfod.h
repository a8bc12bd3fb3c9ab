// Debug files from the servers in DEBUGINFOD_URLS. Without that variable nothing is asked, and
// elfutils' client library, which brings a score of others, is not even loaded.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_DEBUGINFOD_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_DEBUGINFOD_H

#include <stddef.h>
#include <stdint.h>

// Returns an open descriptor, or -1. The caller must check that the file is the right build.
int fetch_debug_file(const uint8_t *build_id, size_t bytes);

#endif
