#include "sampler/record/mappings.h"

#include <string.h>

// The most ranges also bounds what one change moves, under the lock.
enum { FIRST_CAPACITY = 512, MOST_RANGES = 1 << 17, MAX_SIZE_BYTES_PER_RANGE = 1024 };

void hs_mappings_open(struct hs_mappings *mappings, struct hs_store *store,
                      struct hs_budget *budget, size_t max_size_bytes) {
    size_t limit = max_size_bytes / MAX_SIZE_BYTES_PER_RANGE;
    *mappings = (struct hs_mappings){.store = store,
                                     .budget = budget,
                                     .limit = HS_MIN(limit, MOST_RANGES),
                                     .sums.budget = budget};
}

void hs_mappings_release(struct hs_mappings *mappings) {
    hs_unmap(mappings->ranges, mappings->capacity * sizeof *mappings->ranges);
    hs_table_release(&mappings->sums);
}

// How many ranges end above the address. They come first.
static size_t count_above(const struct hs_mappings *mappings, uintptr_t address) {
    size_t low = 0, high = mappings->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings->ranges[middle].extent.end > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct hs_mapped_range *hs_mappings_find(const struct hs_mappings *mappings,
                                               struct hs_extent extent) {
    size_t above = extent.start < extent.end ? count_above(mappings, extent.start) : 0;
    const struct hs_mapped_range *range = above ? &mappings->ranges[above - 1] : NULL;
    return range && range->extent.start < extent.end ? range : NULL;
}

static bool grow(struct hs_mappings *mappings) {
    size_t capacity = mappings->capacity ? 2 * mappings->capacity : FIRST_CAPACITY;
    size_t old_bytes = mappings->capacity * sizeof *mappings->ranges,
           bytes = capacity * sizeof *mappings->ranges;
    if (mappings->budget->left_bytes < bytes - old_bytes) return false;
    struct hs_mapped_range *ranges = hs_grow(mappings->ranges, old_bytes, bytes);
    if (ranges) {
        hs_budget_take(mappings->budget, bytes - old_bytes);
        mappings->ranges = ranges;
        mappings->capacity = capacity;
    }
    return ranges;
}

// Makes sure of a slot with a vacant record.
static bool make_room(struct hs_mappings *mappings) {
    const size_t bytes = sizeof(struct hs_mapping);
    if (mappings->count < mappings->records) return true;
    if (mappings->count == mappings->limit ||
        (mappings->count == mappings->capacity && !grow(mappings)) ||
        !hs_store_reserve(mappings->store, HS_KIND_MAPPING, bytes, false) ||
        !hs_budget_take(mappings->budget, bytes))
        return false;
    mappings->ranges[mappings->records++].record = hs_store_commit(mappings->store, bytes);
    return true;
}

// Returns zero for want of room.
static hs_ref find_sums(struct hs_mappings *mappings, hs_ref site) {
    hs_ref ref = (hs_ref)hs_table_get(&mappings->sums, site);
    if (ref || !hs_table_make_room(&mappings->sums)) return ref;
    struct hs_mapped_site *sums =
        hs_store_reserve(mappings->store, HS_KIND_MAPPED_SITE, sizeof *sums, false);
    if (!sums || !hs_budget_take(mappings->budget, sizeof *sums)) return 0;
    sums->site = site;
    ref = hs_store_commit(mappings->store, sizeof *sums);
    hs_table_put(&mappings->sums, site, ref);
    return ref;
}

// Adds a range to the sums, or with a `sign` of -1 takes it out. A site's first change since the
// latest peak saves its share of that peak, so a new peak costs O(1).
static void count_range(struct hs_mappings *mappings, const struct hs_mapped_range *range,
                        int sign) {
    if (!range->sums) return;
    struct hs_header *header = mappings->store->header;
    struct hs_mapped_site *sums = hs_store_at(mappings->store, range->sums);
    if (sums->generation != header->mapped_generation) {
        sums->at_peak = sums->now;
        HS_STORE(sums->generation, header->mapped_generation, RELEASE); // pairs with the reader
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // a kill finds the share saved
    uint64_t bytes = (uint64_t)sign * (range->extent.end - range->extent.start);
    sums->now.bytes += bytes;
    sums->now.ranges += (uint64_t)sign;
    mappings->mapped_bytes += bytes;
    if (mappings->mapped_bytes <= header->mapped_peak_bytes) return;
    header->mapped_peak_bytes = mappings->mapped_bytes;
    HS_STORE(header->mapped_generation, header->mapped_generation + 1,
             RELEASE); // pairs with the reader
}

static void withdraw(struct hs_mappings *mappings, const struct hs_mapped_range *range) {
    struct hs_mapping *record = hs_store_at(mappings->store, range->record);
    HS_STORE(record->site, 0, RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // a kill leaves the record whole, or vacant
    count_range(mappings, range, -1);
}

static void publish(struct hs_mappings *mappings, const struct hs_mapped_range *range) {
    struct hs_mapping *record = hs_store_at(mappings->store, range->record);
    record->start = range->extent.start;
    record->bytes = range->extent.end - range->extent.start;
    record->is_reserved = range->is_reserved;
    record->born_ns = range->born_ns;
    HS_STORE(record->site, range->site, RELEASE); // pairs with the reader
    count_range(mappings, range, 1);
}

static void insert(struct hs_mappings *mappings, struct hs_mapped_range range) {
    range.sums = range.is_reserved || !range.site ? 0 : find_sums(mappings, range.site);
    if ((!range.is_reserved && !range.sums) || !make_room(mappings)) {
        hs_mappings_miss(mappings->store);
        return;
    }
    size_t at = count_above(mappings, range.extent.start);
    struct hs_mapped_range *slot = &mappings->ranges[at];
    range.record = mappings->ranges[mappings->count].record;
    memmove(slot + 1, slot, (mappings->count++ - at) * sizeof *slot);
    *slot = range;
    publish(mappings, slot);
}

// Takes the extent out of one range. Returns whether any of that is left in its slot.
static bool trim(struct hs_mappings *mappings, struct hs_mapped_range *range,
                 struct hs_extent extent) {
    withdraw(mappings, range);
    if (range->extent.start < extent.start)
        range->extent.end = extent.start;
    else if (range->extent.end > extent.end)
        range->extent.start = extent.end;
    else
        return false;
    publish(mappings, range);
    return true;
}

static void split(struct hs_mappings *mappings, struct hs_mapped_range *range,
                  struct hs_extent hole) {
    struct hs_mapped_range upper = *range;
    upper.extent.start = hole.end;
    trim(mappings, range, hole);
    insert(mappings, upper);
}

// Moves the slots from `first` to `end`, which hold vacant records, behind all the ranges.
static void close_gap(struct hs_mappings *mappings, size_t first, size_t end) {
    struct hs_mapped_range *ranges = mappings->ranges;
    for (size_t i = end; first < end && i < mappings->count; i++) {
        hs_ref vacant = ranges[i - (end - first)].record;
        ranges[i - (end - first)] = ranges[i];
        ranges[i].record = vacant;
    }
    mappings->count -= end - first;
}

void hs_mappings_cut(struct hs_mappings *mappings, struct hs_extent extent, uint64_t serial) {
    const struct hs_mapped_range *lowest = hs_mappings_find(mappings, extent);
    if (!lowest) return;
    struct hs_mapped_range *ranges = mappings->ranges;
    size_t end = (size_t)(lowest - ranges) + 1, first = end - 1;
    if (lowest->extent.start < extent.start && lowest->extent.end > extent.end) {
        if (lowest->serial <= serial) split(mappings, &ranges[first], extent);
        return;
    }
    while (first && ranges[first - 1].extent.start < extent.end) first--;
    for (size_t i = first; i < end; i++) {
        if (ranges[i].serial <= serial && !trim(mappings, &ranges[i], extent)) continue;
        struct hs_mapped_range kept = ranges[i];
        ranges[i] = ranges[first];
        ranges[first++] = kept;
    }
    close_gap(mappings, first, end);
}

void hs_mappings_add(struct hs_mappings *mappings, struct hs_mapped_range range) {
    hs_mappings_cut(mappings, range.extent, UINT64_MAX);
    insert(mappings, range);
}

static const struct hs_mapped_range *find_differing(const struct hs_mappings *mappings,
                                                    struct hs_extent extent, bool is_reserved) {
    const struct hs_mapped_range *range;
    while ((range = hs_mappings_find(mappings, extent)) && range->is_reserved == is_reserved)
        extent.start = range->extent.end;
    return range;
}

bool hs_mappings_differ(const struct hs_mappings *mappings, struct hs_extent extent,
                        bool is_reserved) {
    return find_differing(mappings, extent, is_reserved);
}

void hs_mappings_protect(struct hs_mappings *mappings, struct hs_mapped_range range) {
    struct hs_extent rest = range.extent;
    for (const struct hs_mapped_range *old;
         (old = find_differing(mappings, rest, range.is_reserved));) {
        range.extent.start = HS_MAX(old->extent.start, rest.start);
        range.extent.end = HS_MIN(old->extent.end, rest.end);
        hs_mappings_add(mappings, range);
        rest.start = range.extent.end;
    }
}
