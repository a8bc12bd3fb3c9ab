// Follows the pointers from the roots through the blocks, and sums up what is lost and what is
// held.
#ifndef HEAPSIEVE_REPORT_SCAN_ANALYSIS_H
#define HEAPSIEVE_REPORT_SCAN_ANALYSIS_H

#include "report/scan/roots.h"
#include "report/scan/types.h"

// A live sample of the profile.
struct scanned_sample {
    uint64_t address;
    uint64_t size_bytes;
    double count; // the blocks that it stands for
    uint32_t site;
    bool is_suppressed;
};

struct scan_input {
    const struct image *image;
    const struct heap *heap;
    const struct roots *roots;
    struct type_finder *types;            // or NULL
    const struct scanned_sample *samples; // by address
    size_t sample_count;
};

// Fills in the states, pinned_bytes, roots, classes, holders and sites of empty findings, and adds
// its own notices. Returns NULL, or why it cannot, as glibc_walk does.
char *analyse_heap(const struct scan_input *input, struct findings *findings);

#endif
