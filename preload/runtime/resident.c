#include "preload/runtime/resident.h"

#include "preload/runtime/process.h"
#include "sampler/proc/breakdown.h"
#include "sampler/proc/self.h"

#include <fcntl.h>

enum {
    LEAST_ANONYMOUS_BYTES = 8 << 20,
    RUN_NS_PER_ALLOWED_NS = 100,
    MOST_ALLOWED_NS = 400000000,
    // What each part may be expected to cost.
    FIXED_NS = 500000,
    PAGE_NS = 100,
    BLOCK_NS = 20,
    REGION_NS = 3000,
    READ_NS = 5000,
};

uint64_t hs_mapped_file_bytes;

// The mark includes files, and any that the host mapped may have been resident then. A forked
// child's mark starts at its parent's resident size, with files that the child never touches.
// An attached process may have set its mark before the profile began.
void hs_resident_record_peak(void) {
    const struct hs_header *header = recorder->store.header;
    if (header->flags & (HS_FLAG_FORKED | HS_FLAG_ATTACHED) || !header->resident_bytes) return;
    hs_timeline_raise_anonymous(&recorder->store, hs_proc_peak_resident_bytes(),
                                header->resident_file_bytes +
                                    HS_LOAD(hs_mapped_file_bytes, RELAXED));
}

// The time that is left for regions and for reads of pagemap, or zero for no breakdown.
static uint64_t spare_ns(void) {
    const struct hs_header *header = recorder->store.header;
    if (header->resident_bytes < header->resident_file_bytes + LEAST_ANONYMOUS_BYTES) return 0;
    // With a heap that was never large and no mappings to name, the remainder says as much.
    if (recorder->peak_bytes < LEAST_ANONYMOUS_BYTES && !hs_process.settings.mmap) return 0;
    uint64_t allowed_ns = recorder->now_ns / RUN_NS_PER_ALLOWED_NS;
    if (allowed_ns > MOST_ALLOWED_NS) allowed_ns = MOST_ALLOWED_NS;
    uint64_t needed_ns = header->resident_bytes / HS_PAGE_BYTES * PAGE_NS +
                         (uint64_t)recorder->live.highest * BLOCK_NS;
    return allowed_ns > needed_ns + FIXED_NS ? allowed_ns - needed_ns : 0;
}

static void add_records(struct hs_breakdown_builder *builder) {
    const struct hs_mappings *mappings = &recorder->mappings;
    for (size_t i = 0; i < mappings->count; i++) {
        struct hs_extent extent = mappings->ranges[i].extent;
        hs_breakdown_add_mapping(builder, extent.start, extent.end - extent.start);
    }
    for (uint32_t number = 1; number <= recorder->live.highest; number++) {
        const struct hs_live_sample *sample = hs_live_at(&recorder->live, number);
        struct hs_live_extra extra = hs_live_read(&recorder->live, number);
        if (sample->address)
            hs_breakdown_add_sample(builder, sample->address, extra.size_bytes, extra.count);
    }
}

static void publish(struct hs_breakdown breakdown) {
    struct hs_resident *record =
        hs_store_reserve(&recorder->store, HS_KIND_RESIDENT, sizeof *record, false);
    if (!record) return;
    record->breakdown = breakdown;
    record->breakdown.ns = recorder->now_ns;
    hs_store_commit(&recorder->store, sizeof *record);
}

HS_COLD static void record_breakdown(uint64_t allowed_ns) {
    const struct hs_regions_request request = {
        .directory = (int)HS_SYSCALL(openat, AT_FDCWD, "/proc/thread-self", O_RDONLY | O_CLOEXEC),
        .profile_inode = recorder->storage.place == HS_IN_FILE ? recorder->storage.file.inode : 0,
        .most_regions = allowed_ns / REGION_NS,
        .most_reads = allowed_ns / READ_NS};
    if (request.directory < 0) return;
    uint64_t own_bytes = hs_mapped_bytes();
    struct hs_breakdown_builder builder = {0};
    if (hs_regions_open(&builder.regions, &request) == 0) {
        add_records(&builder);
        publish(hs_breakdown_finish(&builder, own_bytes));
    }
    hs_regions_close(&builder.regions);
    HS_SYSCALL(close, request.directory);
}

void hs_resident_record(void) {
    uint64_t allowed_ns = spare_ns();
    if (allowed_ns) record_breakdown(allowed_ns);
}
