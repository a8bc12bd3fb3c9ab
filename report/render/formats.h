// The table of output formats. Each renders the same model, and stays well formed whatever bytes
// the model's strings hold.
#ifndef HEAPSIEVE_REPORT_RENDER_FORMATS_H
#define HEAPSIEVE_REPORT_RENDER_FORMATS_H

#include "report/model/model.h"

#include <stdio.h>

struct comparison;
struct leaks;
struct scan_summary;
struct text_layout;

struct render_options {
    const struct leaks *leaks;        // what `leaks` found
    const struct scan_summary *scan;  // what `scan` found
    const struct text_layout *layout; // which table text holds, or NULL for the sites
    enum view view;
    size_t top;                          // rows of text; zero for as many as fit a screen
    size_t columns;                      // width of text
    struct string_pool *alloc_fns;       // patterns for the user's own allocation wrappers
    bool shows_histograms;               // text gives each site's sizes and lifetimes
    const struct comparison *comparison; // what `diff` found
    bool is_one_epoch;                   // the live sums are only of what an epoch allocated
    bool shows_stacks;                   // the text of `leaks` gives whole stacks
    uint32_t pid;                        // for stats: the one process to show, or zero
};

// A failure to write shows in ferror(out).
typedef void renderer(FILE *out, const struct model *model, const struct render_options *options);
renderer render_text, render_json, render_pprof, render_folded, render_svg, render_html;

// The text report in brief, for the end of a run.
renderer render_summary;

struct format {
    const char *name;
    const char *suffixes[4]; // that imply it, ending with NULL; we give files the first
    bool is_binary;
    renderer *render;
};
extern const struct format formats[]; // ends with a NULL name; the first is the default

// Each returns NULL if there is none. A command's own table ends as `formats` does.
const struct format *format_among(const struct format *table, const char *name);
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

#endif
