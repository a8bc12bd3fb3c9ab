#include "report/process/outline.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/process/proc.h"
#include "report/process/regions.h"
#include "sampler/proc/breakdown.h"

#include <math.h>
#include <stdlib.h>

static void split_by_regions(struct outline *outline, uint32_t pid) {
    struct hs_breakdown_builder builder = {0};
    if (open_regions(&builder.regions, pid, NULL) == 0) {
        struct hs_breakdown parts = hs_breakdown_finish(&builder, 0);
        outline->allocator_bytes = (double)parts.allocator_bytes;
        outline->stack_bytes = (double)parts.stack_bytes;
        outline->file_bytes = (double)parts.file_bytes;
        outline->remainder_bytes = (double)(parts.other_bytes + parts.profiler_bytes);
        outline->resident_bytes = outline->allocator_bytes + outline->stack_bytes +
                                  outline->file_bytes + outline->remainder_bytes;
    }
    hs_regions_close(&builder.regions);
}

struct outline outline_of(uint32_t pid, const char *why_no_profile) {
    struct proc_maps maps;
    uint32_t thread = proc_maps_read(pid, &maps) ? maps.pid : pid;
    proc_maps_free(&maps);
    uint64_t started_ns = proc_started_unix_ns(pid), now_ns = clock_now_ns(CLOCK_REALTIME);
    struct outline outline = {
        .pid = pid,
        .parent_pid = proc_parent(pid),
        .name = proc_name(pid),
        .notice = text_format("This is only what /proc knows, since %s", why_no_profile),
        .age_ns = now_ns > started_ns ? now_ns - started_ns : 0,
        .threads = proc_status_number(thread, "Threads:"),
        .swapped_bytes = (double)proc_status_number(thread, "VmSwap:"),
        .allocator_bytes = NAN,
        .stack_bytes = NAN,
        .file_bytes = (double)(proc_status_number(thread, "RssFile:") +
                               proc_status_number(thread, "RssShmem:")),
        .remainder_bytes = (double)proc_anonymous_bytes(thread),
    };
    outline.resident_bytes = outline.file_bytes + outline.remainder_bytes;
    split_by_regions(&outline, thread);
    outline.peak_resident_bytes =
        fmax((double)proc_status_number(thread, "VmHWM:"), outline.resident_bytes);
    return outline;
}

void outline_list_free(outline_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].notice);
    }
    free(list->items);
}
