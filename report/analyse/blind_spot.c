#include "report/analyse/blind_spot.h"

#define MOST_DROPPED 0.01 // of the samples

// Any other notice, even one that is yet to be invented, is taken to mean unseen allocations.
enum {
    SEEING_NOTICES = HS_NOTICE_SIZE_LIMIT | HS_NOTICE_CANNOT_GROW | HS_NOTICE_THINNED |
                     HS_NOTICE_NO_DETAILS | HS_NOTICE_COUNTED_TWICE | HS_NOTICE_POOL_OVERLAP |
                     HS_NOTICE_LIBUNWIND_ABSENT | HS_NOTICE_LIBUNWIND_LATE |
                     HS_NOTICE_LIBUNWIND_BUSY,
};

bool notices_miss_allocations(uint32_t notices) {
    return notices & ~(uint32_t)SEEING_NOTICES;
}

// Why the model lacks whole processes or their latest records, or NULL.
static const char *missing_part(const struct model *model) {
    if (model->lacks_profiles) return "lacks a process, or a file that could not be read";
    for (size_t i = 0; i < model->processes.count; i++)
        if (model->processes.items[i].header.notices & HS_NOTICE_LEFT_FILE)
            return "stops where its disk was nearly full. Make room, or keep it on tmpfs";
    return NULL;
}

const char *missed_allocations(const struct model *model, enum view view) {
    const char *missing = missing_part(model);
    if (missing) return missing;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct hs_header *header = &model->processes.items[i].header;
        if (!is_mapped_view(view) && notices_miss_allocations(header->notices))
            return "did not see all allocations. Its notices give the remedy";
        if (is_mapped_view(view) && (!(header->flags & HS_FLAG_MMAP) || header->missed_mappings))
            return "did not record all mappings. Run with --mmap 1";
    }
    if (view == VIEW_MAPPED_PEAK && lacks_mapped_peak(model))
        return "is too old to have this view. Record it again";
    if (is_mapped_view(view)) return NULL;
    if (!model->allocated_bytes) return "saw no allocation at all. Check that the program ran";
    bool is_counted = view == VIEW_TOTAL && model->measure == MEASURE_BYTES;
    if (!is_counted && (double)model->dropped_samples > MOST_DROPPED * (double)model->samples)
        return "dropped over 1% of its samples. Raise --max-size";
    return NULL;
}

const char *blind_spot(const struct model *model, enum view view) {
    const char *reason = missed_allocations(model, view);
    for (size_t i = 0; !reason && i < model->processes.count; i++)
        if (model->processes.items[i].footprint.unseen_bytes > 0)
            return "did not see most of the resident memory. Its notices give the remedy";
    return reason;
}
