#include "sampler/proc/regions.h"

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

static uint64_t take_number(const char **text, unsigned base) {
    *text += strspn(*text, " ");
    uint64_t number = 0;
    for (;; ++*text) {
        char c = **text;
        unsigned digit = c >= '0' && c <= '9' ? (unsigned)(c - '0') : (unsigned)(c - 'a' + 10);
        if (digit >= base || (c > '9' && c < 'a')) return number;
        number = number * base + digit;
    }
}

static const char *skip_field(const char *text) {
    text += strspn(text, " ");
    return text + strcspn(text, " ");
}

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
static int add_region(struct hs_regions *regions, const struct hs_regions_request *request,
                      const char *line) {
    if (regions->count == request->most_regions) return -E2BIG;
    if (regions->count == regions->capacity) {
        size_t capacity = regions->capacity ? 2 * regions->capacity : FIRST_CAPACITY;
        struct hs_region *items =
            hs_grow(regions->items, regions->capacity * sizeof *items, capacity * sizeof *items);
        if (!items) return -ENOMEM;
        regions->items = items;
        regions->capacity = capacity;
    }
    struct hs_region region = {.start = take_number(&line, 16)};
    line += *line == '-';
    region.end = take_number(&line, 16);
    region.is_writable = starts(line, " rw");
    region.is_inaccessible = starts(line, " ---");
    region.is_shared = starts(line, " rw-s");
    line = skip_field(skip_field(skip_field(line)));
    region.inode = take_number(&line, 10);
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

static int take_line(struct hs_regions *regions, const struct hs_regions_request *request,
                     const char *line) {
    if (line[0] < 'A' || line[0] > 'Z') return add_region(regions, request, line);
    if (!regions->count) return -EINVAL;
    struct hs_region *region = &regions->items[regions->count - 1];
    const char *value = skip_field(line);
    if (starts(line, "Rss:")) region->resident_bytes = take_number(&value, 10) * 1024;
    if (starts(line, "Swap:")) regions->swapped_bytes += take_number(&value, 10) * 1024;
    if (starts(line, "VmFlags:")) region->is_unreserved = strstr(value, " nr");
    return 0;
}

static int read_lines(struct hs_regions *regions, const struct hs_regions_request *request,
                      long descriptor) {
    static char text[4 * HS_PAGE_BYTES];
    for (size_t kept = 0;;) {
        long bytes = HS_SYSCALL(read, descriptor, text + kept, sizeof text - kept);
        if (bytes <= 0) return bytes ? (int)bytes : regions->count ? 0 : -ESRCH;
        char *line = text, *end = text + kept + bytes;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = '\0';
            int result = take_line(regions, request, line);
            if (result) return result;
        }
        kept = (size_t)(end - line);
        if (kept == sizeof text) return -ENAMETOOLONG;
        memmove(text, line, kept);
    }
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
    *regions = (struct hs_regions){.pagemap = -EBADF, .reads_left = request->most_reads};
    long descriptor = HS_SYSCALL(openat, request->directory, "smaps", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return (int)descriptor;
    int result = read_lines(regions, request, descriptor);
    HS_SYSCALL(close, descriptor);
    if (result) return result;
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
        if (entries[i] >> PAGEMAP_PRESENT_BIT)
            bytes += (high < end ? high : end) - (low > start ? low : start);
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
    if (bytes > end - start) bytes = end - start;
    return bytes < region->resident_bytes ? bytes : region->resident_bytes;
}
