#include "sampler/proc/regions.h"

#include "sampler/proc/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 256,
    MOST_GUARD_BYTES = 1 << 20,
    GLIBC_ARENA_BYTES = 64 << 20,
    PAGES_A_READ = 512,
    MOST_READS_AN_EXTENT = 512,
    PAGEMAP_GUARD_BIT = 58,
    PAGEMAP_PRESENT_BIT = 63,
};

static bool starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static enum hs_owner owner_by_name(struct hs_regions *regions, const char *name) {
    if (starts(name, "[heap]")) return HS_OWNER_ALLOCATOR;
    if (starts(name, "[stack")) return HS_OWNER_STACK;
    if (!name[0] || starts(name, "[anon") || starts(name, "/dev/zero")) return HS_OWNER_UNKNOWN;
    const char *slash = strrchr(name, '/'), *file = slash ? slash + 1 : name;
    regions->has_pooling_allocator |=
        starts(file, "libjemalloc") || starts(file, "libtcmalloc") || starts(file, "libmimalloc");
    return starts(file, "libheapsieve") ? HS_OWNER_PROFILER : HS_OWNER_FILE;
}

// As in "7f00-7f80 rw-p 00000000 fe:00 1234   /name".
static int add_region(struct hs_regions *regions, const char *line) {
    const struct hs_regions_request *request = &regions->request;
    if (regions->count == request->most_regions) return -E2BIG;
    if (regions->count == regions->capacity) {
        size_t capacity = regions->capacity ? 2 * regions->capacity : FIRST_CAPACITY;
        struct hs_region *items =
            hs_grow(regions->items, regions->capacity * sizeof *items, capacity * sizeof *items);
        if (!items) return -ENOMEM;
        regions->items = items;
        regions->capacity = capacity;
    }
    struct hs_region region = {.start = hs_take_number(&line, 16)};
    line += *line == '-';
    region.end = hs_take_number(&line, 16);
    region.is_writable = starts(line, " rw");
    region.is_inaccessible = starts(line, " ---");
    region.is_shared = starts(line, " rw-s");
    line = hs_skip_fields(line + 1, 3);
    region.inode = hs_take_number(&line, 10);
    region.owner = owner_by_name(regions, line + strspn(line, " "));
    if (region.inode && region.inode == request->profile_inode) {
        region.owner = HS_OWNER_PROFILER;
        regions->profile_bytes += region.end - region.start;
    }
    // A region that grew between two reads is listed again.
    while (regions->count && regions->items[regions->count - 1].end > region.start)
        regions->count--;
    regions->items[regions->count++] = region;
    return 0;
}

static int take_line(const char *line, void *data) {
    struct hs_regions *regions = data;
    if (line[0] < 'A' || line[0] > 'Z') return add_region(regions, line);
    if (!regions->count) return -EINVAL;
    struct hs_region *region = &regions->items[regions->count - 1];
    const char *value = hs_skip_fields(line, 1);
    if (starts(line, "Rss:")) region->resident_bytes = hs_take_number(&value, 10) * 1024;
    if (starts(line, "Swap:")) regions->swapped_bytes += hs_take_number(&value, 10) * 1024;
    if (starts(line, "VmFlags:")) region->is_unreserved = strstr(value, " nr");
    return 0;
}

// After one failure, nothing more is read.
static bool read_pagemap(struct hs_regions *regions, uintptr_t first_page, size_t pages,
                         uint64_t *entries) {
    bool is_read = regions->reads_left &&
                   HS_SYSCALL(pread64, regions->pagemap, entries, pages * sizeof *entries,
                              first_page * sizeof *entries) == (long)(pages * sizeof *entries);
    regions->reads_left = is_read ? regions->reads_left - 1 : 0;
    return is_read;
}

// A guard page from MADV_GUARD_INSTALL lies inside its region, and only pagemap shows it.
static bool begins_with_guard(struct hs_regions *regions, const struct hs_region *region) {
    uint64_t entry = 0;
    return region->resident_bytes && region->resident_bytes < region->end - region->start &&
           read_pagemap(regions, region->start / hs_auxiliary(AT_PAGESZ), 1, &entry) &&
           entry >> PAGEMAP_GUARD_BIT & 1;
}

static enum hs_owner owner_by_shape(struct hs_regions *regions, const struct hs_region *region,
                                    uint64_t program_inode) {
    if (region->is_unreserved &&
        (regions->has_pooling_allocator || region->start % GLIBC_ARENA_BYTES == 0))
        return HS_OWNER_ALLOCATOR;
    if (begins_with_guard(regions, region)) return HS_OWNER_STACK;
    const struct hs_region *below = region - 1;
    if (below->end != region->start) return HS_OWNER_UNKNOWN;
    if (!below->inode && below->is_inaccessible && below->end - below->start <= MOST_GUARD_BYTES)
        return HS_OWNER_STACK;
    // Zeroed static data. That of a later library is often joined to some older mapping.
    bool follows_data = below->inode && below->is_writable &&
                        (below->inode == program_inode || below->owner == HS_OWNER_PROFILER);
    return follows_data && !below->is_shared ? below->owner : HS_OWNER_UNKNOWN;
}

int hs_regions_open(struct hs_regions *regions, const struct hs_regions_request *request) {
    static char text[HS_LINES_BYTES];
    *regions = (struct hs_regions){
        .request = *request, .pagemap = -EBADF, .reads_left = request->most_reads};
    int result =
        hs_proc_lines(request->directory, "smaps", text, 2 * HS_PAGE_BYTES, take_line, regions);
    if (result || !regions->count) return result ? result : -ESRCH;
    regions->pagemap = (int)HS_SYSCALL(openat, request->directory, "pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t program_inode = 0;
    for (size_t i = 0; i < regions->count; i++) {
        struct hs_region *region = &regions->items[i];
        if (!program_inode) program_inode = region->inode;
        if (i && region->owner == HS_OWNER_UNKNOWN && !region->inode && region->is_writable)
            region->owner = owner_by_shape(regions, region, program_inode);
    }
    return 0;
}

void hs_regions_close(struct hs_regions *regions) {
    hs_unmap(regions->items, regions->capacity * sizeof *regions->items);
    if (regions->pagemap >= 0) HS_SYSCALL(close, regions->pagemap);
}

struct hs_region *hs_regions_from(const struct hs_regions *regions, uintptr_t address) {
    size_t low = 0, high = regions->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions->items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return regions->items + low;
}

// Over at most PAGES_A_READ pages' worth, which need not be aligned.
static uint64_t read_resident(struct hs_regions *regions, uintptr_t start, uintptr_t end) {
    static uint64_t entries[PAGES_A_READ + 1];
    uintptr_t page_bytes = hs_auxiliary(AT_PAGESZ), first = start / page_bytes;
    size_t pages = (end - 1) / page_bytes - first + 1;
    if (!read_pagemap(regions, first, pages, entries)) {
        regions->unmeasured_bytes += end - start;
        return end - start;
    }
    uint64_t bytes = 0;
    for (size_t i = 0; i < pages; i++) {
        uintptr_t low = (first + i) * page_bytes, high = low + page_bytes;
        if (entries[i] >> PAGEMAP_PRESENT_BIT) bytes += HS_MIN(high, end) - HS_MAX(low, start);
    }
    return bytes;
}

uint64_t hs_regions_resident(struct hs_regions *regions, const struct hs_region *region,
                             uintptr_t start, uintptr_t end) {
    if (!region->resident_bytes) return 0;
    if (region->resident_bytes == region->end - region->start) return end - start;
    if (start == region->start && end == region->end) return region->resident_bytes;
    uint64_t read_bytes = PAGES_A_READ * hs_auxiliary(AT_PAGESZ), bytes = 0;
    uint64_t stride = (end - start) / read_bytes / MOST_READS_AN_EXTENT + 1;
    for (uintptr_t at = start; at < end; at += stride * read_bytes)
        bytes += stride * read_resident(regions, at, end - at < read_bytes ? end : at + read_bytes);
    return HS_MIN(HS_MIN(bytes, end - start), region->resident_bytes);
}
