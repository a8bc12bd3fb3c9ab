// The parts of a scan's text.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_SCAN_PARTS_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_SCAN_PARTS_H

#include "report/render/scan.h"
#include "report/render/scan_sums.h"
#include "report/render/scan_words.h"
#include "report/render/text/parts.h"

enum { DETAIL_INDENT = 8 };

struct scan_table {
    struct page *page;
    bool has_errors; // a column for them
};

// Each row has bytes, blocks and a label of at most scan_label_columns. The sums' live view counts.
void put_scan_heading(const struct scan_table *table, const char *title);
void put_scan_row(const struct scan_table *table, const struct sums *sums, struct span label,
                  const char *remark);
size_t scan_label_columns(const struct scan_table *table);

// Indented lines under a row, broken before arrows. Frees the text, which may be NULL.
void put_scan_detail(const struct scan_table *table, char *text);

enum scan_measure { MEASURE_LOST, MEASURE_REACHABLE, MEASURE_PINNED, SCAN_MEASURES };

// The lines to blame for one measure. It must not be moved.
struct scan_lines {
    struct model model; // borrowed, but for its sites, whose live view is the measure
    struct hotspots hotspots;
    const struct scanned_site **scanned; // for each site of the model, or NULL
};

// Without a model there are none.
void scan_lines_find(struct scan_lines *lines, const struct model *model,
                     const struct render_options *options, enum scan_measure measure);
void scan_lines_free(struct scan_lines *lines);

// Each is a table, or nothing if there are no lines.
void put_lost_lines(const struct scan_table *table, const struct scan_lines *lines, size_t rows,
                    const struct render_options *options);
void put_reachable_lines(const struct scan_table *table, const struct scan_lines *lines,
                         size_t rows, const struct render_options *options);

// As in "about 8 MiB by fill  cache.c:12", or NULL. The caller frees it.
char *describe_pinning_lines(const struct scan_lines *lines, size_t most, size_t columns);

// With `shows_holders`, a line under each root follows what it mostly holds.
void put_root_table(const struct scan_table *table, const struct scan_summary *summary,
                    const struct findings *sum, size_t rows, bool shows_holders);
void put_class_table(const struct scan_table *table, const struct findings *sum, size_t rows,
                     bool is_of_lost);

// The largest types or sizes, as many as fit; or NULL. The caller frees it.
char *describe_classes(const struct findings *sum, bool wants_types, size_t columns);

#endif
