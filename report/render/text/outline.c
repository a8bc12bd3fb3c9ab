#include "report/base/text.h"
#include "report/render/stats.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void put_outline(struct page *page, const struct outline *outline) {
    const struct {
        double bytes;
        const char *name, *remark;
    } parts[] = {
        {outline->allocator_bytes, "allocator", "live or free; `heapsieve scan` tells which"},
        {outline->file_bytes, "files", "code, static data and mapped files"},
        {outline->stack_bytes, "stacks", ""},
        {outline->remainder_bytes, "remainder",
         isnan(outline->allocator_bytes) ? "anonymous memory" : "large blocks and own mappings"},
    };
    char *name = text_printable(outline->name);
    page_styled(page, STYLE_HEADING, "%s (pid %" PRIu32 ", running, %s, %" PRIu64 " thread%s)",
                name, outline->pid, say_duration(outline->age_ns).text, outline->threads,
                outline->threads == 1 ? "" : "s");
    free(name);
    page_gap(page);
    page_styled(page, STYLE_HEADING, "Resident memory: %s now, %s at most",
                say_bytes(outline->resident_bytes).text,
                say_bytes(outline->peak_resident_bytes).text);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].bytes > 0)
            page_line(page, "%5s %9s  %-*s%s",
                      say_percent(parts[i].bytes, outline->resident_bytes).text,
                      say_bytes(parts[i].bytes).text, *parts[i].remark ? 14 : 0, parts[i].name,
                      parts[i].remark);
    if (outline->swapped_bytes > 0)
        page_line(page, "Not resident: %s in swap", say_bytes(outline->swapped_bytes).text);
    page_gap(page);
    page_note(page, outline->notice);
}

void render_outlines_text(FILE *out, const outline_list *outlines, size_t columns) {
    struct page page = {out, columns, 0};
    for (size_t i = 0; i < outlines->count; i++) {
        if (i) page_gap(&page);
        put_outline(&page, &outlines->items[i]);
    }
}
