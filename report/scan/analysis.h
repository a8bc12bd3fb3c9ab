// Follows the pointers from the roots through the blocks, and sums up what is lost and what is
// held.
#ifndef HEAPSIEVE_REPORT_SCAN_ANALYSIS_H
#define HEAPSIEVE_REPORT_SCAN_ANALYSIS_H

#include "report/scan/input.h"

// Fills in the states, pinned_bytes, roots, classes, holders and sites of empty findings, and adds
// its own notices. Returns NULL, or why it cannot, as glibc_walk does.
char *analyse_heap(const struct scan_input *input, struct findings *findings);

#endif
