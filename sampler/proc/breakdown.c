#include "sampler/proc/breakdown.h"

// glibc maps a block on its own from 128 KiB, unless it is told otherwise.
enum { LEAST_MMAPPED_BYTES = 64 << 10 };

// Takes a part of the region from its owner, and returns how much of that is resident.
static uint64_t claim(struct hs_region *region, uint64_t bytes, uint64_t resident_bytes) {
    resident_bytes =
        HS_MIN(resident_bytes, region->resident_bytes - region->claimed_resident_bytes);
    region->claimed_bytes += bytes;
    region->claimed_resident_bytes += resident_bytes;
    return resident_bytes;
}

// Visits the regions that an extent overlaps, and returns its resident bytes.
static uint64_t measure(struct hs_regions *regions, uintptr_t start, uint64_t bytes,
                        bool is_claim) {
    uint64_t resident_bytes = 0;
    uintptr_t end = start + HS_MIN(bytes, UINTPTR_MAX - start);
    for (struct hs_region *region = hs_regions_from(regions, start);
         start < end && region < regions->items + regions->count && region->start < end; region++) {
        uintptr_t low = HS_MAX(start, region->start), high = HS_MIN(end, region->end);
        uint64_t found = hs_regions_resident(regions, region, low, high);
        resident_bytes += is_claim ? claim(region, high - low, found) : found;
    }
    return resident_bytes;
}

void hs_breakdown_add_mapping(struct hs_breakdown_builder *builder, uintptr_t start,
                              uint64_t bytes) {
    builder->mapped_bytes += measure(&builder->regions, start, bytes, true);
}

void hs_breakdown_add_sample(struct hs_breakdown_builder *builder, uintptr_t address,
                             uint64_t bytes, double count) {
    struct hs_regions *regions = &builder->regions;
    bool is_pythons = address & HS_PYTHON_BIT; // whose pools count as the allocator's
    if (is_pythons) address &= ~(HS_POOL_BIT | HS_PYTHON_BIT);
    struct hs_region *region = hs_regions_from(regions, address);
    if (region == regions->items + regions->count || region->start > address) return;
    bool has_own_mapping = region->owner != HS_OWNER_ALLOCATOR && !regions->has_pooling_allocator &&
                           !is_pythons && bytes >= LEAST_MMAPPED_BYTES;
    if (!has_own_mapping && !region->inode) region->owner = HS_OWNER_ALLOCATOR;
    // A small block shares its page with others, of which some are nearly always in use.
    if (bytes < HS_PAGE_BYTES) return;
    uint64_t resident_bytes = measure(regions, address, bytes, has_own_mapping);
    double absent_bytes = count * (double)(bytes - resident_bytes);
    builder->absent_bytes += absent_bytes;
    if (has_own_mapping) {
        builder->own_mapping_bytes += resident_bytes;
        builder->unsampled_bytes += (count - 1) * (double)resident_bytes;
    } else {
        builder->absent_pooled_bytes += absent_bytes;
    }
}

static uint64_t whole(double bytes) {
    return bytes > 0 ? (uint64_t)(bytes < 0x1p62 ? bytes : 0x1p62) : 0;
}

static void move(uint64_t *from, uint64_t *to, uint64_t bytes) {
    bytes = HS_MIN(bytes, *from);
    *from -= bytes;
    *to += bytes;
}

struct hs_breakdown hs_breakdown_finish(const struct hs_breakdown_builder *builder,
                                        uint64_t own_bytes) {
    const struct hs_regions *regions = &builder->regions;
    struct hs_breakdown breakdown = {.allocator_bytes = builder->own_mapping_bytes,
                                     .mapped_bytes = builder->mapped_bytes,
                                     .absent_live_bytes = whole(builder->absent_bytes),
                                     .swapped_bytes = regions->swapped_bytes,
                                     .unmeasured_bytes = regions->unmeasured_bytes};
    uint64_t *const shares[] = {[HS_OWNER_UNKNOWN] = &breakdown.other_bytes,
                                [HS_OWNER_ALLOCATOR] = &breakdown.allocator_bytes,
                                [HS_OWNER_FILE] = &breakdown.file_bytes,
                                [HS_OWNER_STACK] = &breakdown.stack_bytes,
                                [HS_OWNER_PROFILER] = &breakdown.profiler_bytes};
    double absent_bytes = -builder->absent_pooled_bytes;
    for (size_t i = 0; i < regions->count; i++) {
        const struct hs_region *region = &regions->items[i];
        uint64_t resident_bytes = region->resident_bytes - region->claimed_resident_bytes;
        *shares[region->owner] += resident_bytes;
        if (region->owner == HS_OWNER_ALLOCATOR && region->is_writable)
            absent_bytes += (double)(region->end - region->start) - (double)region->claimed_bytes -
                            (double)resident_bytes;
    }
    breakdown.absent_allocator_bytes = whole(absent_bytes);
    // Both lie somewhere in the anonymous regions.
    move(&breakdown.other_bytes, &breakdown.allocator_bytes, whole(builder->unsampled_bytes));
    move(&breakdown.other_bytes, &breakdown.profiler_bytes,
         own_bytes - HS_MIN(own_bytes, regions->profile_bytes));
    return breakdown;
}
