#include "report/render/resident.h"

#include "report/analyse/resident.h"
#include "report/base/text.h"
#include "report/base/words.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    const char *name;
    const char *remark;
} parts[PART_COUNT] = {
    [PART_LIVE] = {"live heap", ""},
    [PART_FREE] = {"allocator", "held free, and its overhead"},
    [PART_MAPPINGS] = {"own mappings", "by stack: report --view mapped"},
    [PART_FILES] = {"files", "code, static data and mapped files"},
    [PART_STACKS] = {"stacks", ""},
    [PART_PROFILER] = {"profiler", ""},
    [PART_REMAINDER] = {"remainder", ""},
};

static char *describe_time(const struct resident *resident, const struct process *process) {
    if (resident->source == RESIDENT_NOW) return text_copy("now");
    if (resident->source == RESIDENT_AT_EXIT)
        return text_copy(is_detached(process) ? "at the detach" : "at exit");
    char *text = text_format("as read at %s", say_duration(resident->ns).text);
    if (resident->age_ns)
        text_append(&text, ", %s before the process was last seen",
                    say_duration(resident->age_ns).text);
    return text;
}

static void put_part(struct page *page, const struct resident *resident, enum resident_part part) {
    double bytes = resident->parts[part];
    if (isnan(bytes) || (part != PART_LIVE && bytes == 0)) return;
    struct phrase error = say_error(bytes, resident->live_interval);
    const char *remark = parts[part].remark;
    if (part == PART_LIVE) remark = error.text;
    if (part == PART_REMAINDER) remark = resident->remainder;
    if (part == PART_MAPPINGS && !resident->are_mappings_recorded)
        remark = "by elimination; HEAPSIEVE_MMAP=1 gives stacks";
    page_line(page, "%5s %9s  %-*s%s", say_percent(bytes, resident->bytes).text,
              say_bytes(bytes).text, *remark ? 14 : 0, parts[part].name, remark);
}

static void put_absent(struct page *page, const struct resident *resident) {
    const struct {
        double bytes;
        const char *what;
    } rows[] = {{resident->given_back_bytes, "that the allocator gave back or has yet to use"},
                {resident->absent_live_bytes, "of live blocks, untouched or in swap"},
                {resident->swapped_bytes, "in swap"}};
    char *text = NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].bytes > 0.01 * resident->bytes)
            text_append(&text, "%s%s %s", text ? "; " : "", say_bytes(rows[i].bytes).text,
                        rows[i].what);
    if (text) page_paragraph(page, "Not resident: ", text);
    free(text);
}

void put_resident_text(struct page *page, const struct model *model,
                       const struct process *process) {
    struct resident resident = resident_of(model, process);
    page_gap(page);
    if (resident.source == RESIDENT_UNKNOWN) {
        page_line(page, "Resident memory was never read.");
    } else {
        char *time = describe_time(&resident, process);
        page_styled(page, STYLE_HEADING, "Resident memory: %s %s", say_bytes(resident.bytes).text,
                    time);
        free(time);
        for (enum resident_part part = 0; part < PART_COUNT; part++)
            put_part(page, &resident, part);
        put_absent(page, &resident);
    }
    for (size_t i = 0; i < resident.notes.count; i++)
        page_paragraph(page, "Note: ", resident.notes.items[i]);
    resident_free(&resident);
}
