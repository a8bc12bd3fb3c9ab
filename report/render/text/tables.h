// The tables that the text report can hold in place of its sites.
#ifndef HEAPSIEVE_REPORT_RENDER_TEXT_TABLES_H
#define HEAPSIEVE_REPORT_RENDER_TEXT_TABLES_H

#include "report/analyse/groups.h"
#include "report/base/words.h"
#include "report/render/formats.h"
#include "report/render/text/page.h"
#include "report/symbolize/search.h"

// The model has something in the view. `lines` is what is left of a screen.
typedef void text_table(struct page *page, const struct wrappers *wrappers,
                        const struct render_options *options, size_t lines);
text_table put_group_table, put_stack_table, put_call_tree, put_listing;

struct text_layout {
    text_table *table; // or NULL for the sites
    const char *flag;  // that chose it
    enum grouping grouping;
    bool by_cumulative;
    const char *function; // to list
    directory_list sources;
};

// Complains and returns false if there is no function to list.
bool check_listing(const struct model *model, const struct render_options *options);

enum { CELLS_COLUMNS = 24 };

// Share, weight and error, in CELLS_COLUMNS columns. A dot stands for nothing.
struct phrase say_cells(const struct model *model, const struct sums *sums, enum view view);
struct phrase say_cell_headings(const struct model *model, enum view view, const char *weight);

// The same, followed by the measure that the model is not weighed by.
struct phrase say_both_measures(const struct model *model, const struct sums *sums, enum view view,
                                int count_digits);
struct phrase say_both_headings(const struct model *model, enum view view);

// As in "live at the peak".
const char *view_title(const struct model *model, enum view view);

// Follows that title where no column's heading names the measure. It is empty for bytes.
const char *measure_remark(const struct model *model);

#endif
