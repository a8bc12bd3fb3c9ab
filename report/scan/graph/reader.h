// Reads the aligned words of an image through a window, and passes over untouched pages.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_READER_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_READER_H

#include "report/image/image.h"

enum { WORD_BYTES = 8, HEAP_PAGE_BYTES = 4096, WINDOW_BYTES = 128 << 10 };

// All zero but for the image is ready.
struct word_reader {
    const struct image *image;
    uint64_t ahead_end; // it may read on up to here, past the range that it was asked for
    uint64_t unread_bytes;
    struct address_range zeros; // the last that it passed over
    struct address_range data;  // what follows those
    struct address_range window;
    uint64_t words[WINDOW_BYTES / WORD_BYTES];
};

struct word_run {
    uint64_t address;
    const uint64_t *words; // they last until the next call
    size_t count;
};

// Takes the next words off the front of a range. Returns false if none is left.
bool next_words(struct word_reader *reader, struct address_range *rest, struct word_run *run);

#endif
