// All that the analysis of a heap is given.
#ifndef HEAPSIEVE_REPORT_SCAN_INPUT_H
#define HEAPSIEVE_REPORT_SCAN_INPUT_H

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

#endif
