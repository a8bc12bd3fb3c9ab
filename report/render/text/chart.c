#include "report/render/text/chart.h"

#include "report/base/text.h"
#include "report/base/words.h"

#include <math.h>
#include <stdlib.h>

enum { AXIS_COLUMNS = 12, LIVE_ROWS = 6, RESIDENT_ROWS = 3, EIGHTHS = 8 };

// One slice of time.
struct slice {
    double bytes; // at its end
    double highest_bytes;
};

const char *cell_of(double fill) {
    static const char *const cells[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return cells[fill > 0 ? (int)fmax(round(fmin(fill, 1) * EIGHTHS), 1) : 0];
}

char *bar_of(double share, size_t columns) {
    static const char *const cells[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    char *bar = text_copy("");
    for (long left = lround(fmin(share, 1) * (double)columns * EIGHTHS); left > 0; left -= EIGHTHS)
        text_append(&bar, "%s", cells[left < EIGHTHS ? left : EIGHTHS]);
    return bar;
}

static size_t column_of(const struct process *process, uint64_t ns, size_t columns) {
    return (size_t)fmin((double)ns / ((double)process->seen_ns + 1) * (double)columns,
                        (double)columns - 1);
}

static struct slice *slice_up(const struct process *process, size_t columns, bool is_resident) {
    struct slice *slices = zeroed(columns, sizeof *slices);
    const struct hs_point *point = process->curve.items, *end = point + process->curve.count;
    for (size_t i = 0; i < columns; i++) {
        if (i) slices[i].bytes = slices[i - 1].bytes;
        for (; point < end && column_of(process, point->ns, columns) <= i; point++) {
            if (is_resident && !point->resident_bytes) continue;
            slices[i].bytes = is_resident ? (double)point->resident_bytes : point->live_bytes;
            slices[i].highest_bytes =
                fmax(slices[i].highest_bytes, is_resident ? slices[i].bytes : point->highest_bytes);
        }
    }
    return slices;
}

static char *draw_row(const struct slice *slices, size_t columns, double row_bytes, int row) {
    char *cells = NULL;
    for (size_t i = 0; i < columns; i++) {
        double fill = slices[i].bytes / row_bytes - row;
        double high = slices[i].highest_bytes / row_bytes - row;
        text_append(&cells, "%s", fill <= 0 && high > 0.5 ? "░" : cell_of(fill));
    }
    return cells;
}

// Frees the slices. Draws nothing if all are empty.
static void put_chart(struct page *page, const char *name, struct slice *slices, int rows) {
    size_t columns = page->columns - AXIS_COLUMNS;
    double top_bytes = 0;
    for (size_t i = 0; i < columns; i++) top_bytes = fmax(top_bytes, slices[i].highest_bytes);
    for (int row = rows - 1; top_bytes > 0 && row >= 0; row--) {
        char *cells = draw_row(slices, columns, top_bytes / rows, row);
        bool has_tick = row == rows - 1 || row == 0;
        page_line(page, "%10s %s%s",
                  row == rows - 1   ? say_bytes(top_bytes).text
                  : row == 0        ? "0"
                  : row == rows / 2 ? name
                                    : "",
                  has_tick ? "┤" : "│", cells);
        free(cells);
    }
    free(slices);
}

static void put_axis(struct page *page, const struct process *process, size_t columns) {
    char *axis = NULL;
    for (size_t i = 0, epoch = 0; i < columns; i++) {
        size_t first = epoch;
        while (epoch < process->epochs.count &&
               column_of(process, process->epochs.items[epoch].end_ns, columns) <= i)
            epoch++;
        text_append(&axis, "%s", epoch > first ? "┴" : "─");
    }
    page_line(page, "%10s └%s", "", axis);
    free(axis);
    int half = (int)columns / 2;
    page_line(page, "%*s%-*s%-10s%*s", AXIS_COLUMNS, "", half - 2, "0",
              say_duration(process->seen_ns / 2).text, (int)columns - half - 8,
              say_duration(process->seen_ns).text);
}

void put_charts(struct page *page, const struct process *process) {
    if (process->curve.count < 3) {
        page_line(page, "The process was busy too briefly for a chart.");
        return;
    }
    size_t columns = page->columns - AXIS_COLUMNS;
    put_chart(page, "live", slice_up(process, columns, false), LIVE_ROWS);
    put_chart(page, "resident", slice_up(process, columns, true), RESIDENT_ROWS);
    put_axis(page, process, columns);
}
