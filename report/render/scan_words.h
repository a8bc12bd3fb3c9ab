// What the text and the page of a scan both say. The caller frees each string, and none has been
// made safe to print.
#ifndef HEAPSIEVE_REPORT_RENDER_SCAN_WORDS_H
#define HEAPSIEVE_REPORT_RENDER_SCAN_WORDS_H

#include "report/base/words.h"
#include "report/scan/summary.h"

// A total: its figure, and the words that follow it.
struct scan_total {
    const char *label;
    struct phrase figure;
    char *remark;
};

enum { MOST_SCAN_TOTALS = 4 };

// Lost, reachable, and what there is to say of suppressed and free memory. Returns how many.
size_t describe_scan_totals(const struct findings *findings,
                            struct scan_total totals[MOST_SCAN_TOTALS]);

// The allocator and the pause.
char *describe_scan_facts(const struct findings *findings);

// "72 B" or "64 KiB". A small size is exact, since it may tell which structure it is.
struct phrase say_block_size(uint64_t bytes);

// "Session" or "64 KiB block", with " x3" if there are several. A size of zero stands for several.
char *describe_blocks(const char *type, uint64_t size_bytes, uint64_t count);

// As in "Session" or "blocks of 72 B".
char *describe_class(const struct block_class *class);

// A root's name, made printable and fitted so that its most telling part stays.
char *describe_root_name(const char *name, size_t columns);

// As in "global in libc.so.6". A shared root has only its place, if any.
char *describe_root_kind(const struct found_root *root);

// As in "sessions +16 -> 64 KiB block -> Session x3". A long one loses its middle.
char *describe_path(const struct found_root *root, const struct path_step *steps, size_t count);

// How to learn the lines that the findings lack, or NULL. `lost` sums the samples of what is lost.
char *describe_next_step(const struct findings *findings, const struct hs_tally *lost,
                         bool is_sampled);

#endif
