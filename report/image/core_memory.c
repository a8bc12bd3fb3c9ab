#include "report/image/core_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

size_t core_segment_from(const struct core_memory *memory, uint64_t address) {
    size_t low = 0, high = memory->segments.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (memory->segments.items[middle].region.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t read_part(const struct core_memory *memory, uint64_t address, void *bytes,
                        size_t count) {
    size_t i = core_segment_from(memory, address);
    if (i == memory->segments.count || address < memory->segments.items[i].region.start) return 0;
    const struct core_segment *segment = &memory->segments.items[i];
    uint64_t offset = address - segment->region.start;
    count = least(count, segment->region.end - address);
    if (offset < segment->dumped_bytes) {
        ssize_t result =
            pread(memory->descriptor, bytes, least(count, segment->dumped_bytes - offset),
                  (off_t)(segment->core_offset + offset));
        return result < 0 ? 0 : (size_t)result;
    }
    if (!segment->file && !segment->is_untouched) return 0;
    memset(bytes, 0, count);
    offset += segment->region.file_offset;
    if (segment->file && offset < segment->file_bytes)
        memcpy(bytes, segment->file + offset, least(count, segment->file_bytes - offset));
    return count;
}

static size_t read_memory(void *data, uint64_t address, void *bytes, size_t count) {
    size_t done = 0;
    for (size_t part = 1; done < count && part; done += part)
        part = read_part(data, address + done, (char *)bytes + done, count - done);
    return done;
}

// The first stretch of the core file, from an offset on, that is no hole.
static struct address_range next_extent(const range_list *extents, uint64_t offset) {
    const struct range *last = ranges_last_from(extents, offset);
    if (last && offset < last->end) return (struct address_range){offset, last->end};
    size_t next = last ? (size_t)(last - extents->items) + 1 : 0;
    return next < extents->count
               ? (struct address_range){extents->items[next].start, extents->items[next].end}
               : (struct address_range){UINT64_MAX, UINT64_MAX};
}

// In offsets from the segment's start.
static struct address_range data_in(const struct core_memory *memory,
                                    const struct core_segment *segment, uint64_t offset) {
    if (offset < segment->dumped_bytes) {
        struct address_range extent = next_extent(&memory->extents, segment->core_offset + offset);
        if (extent.start - segment->core_offset < segment->dumped_bytes)
            return (struct address_range){
                extent.start - segment->core_offset,
                least(extent.end - segment->core_offset, segment->dumped_bytes)};
        offset = segment->dumped_bytes;
    }
    uint64_t in_file =
        segment->file_bytes - least(segment->file_bytes, segment->region.file_offset);
    return (struct address_range){offset,
                                  least(in_file, segment->region.end - segment->region.start)};
}

static struct address_range next_data(void *data, struct address_range within) {
    const struct core_memory *memory = data;
    for (size_t i = core_segment_from(memory, within.start); i < memory->segments.count; i++) {
        const struct core_segment *segment = &memory->segments.items[i];
        uint64_t start = segment->region.start;
        if (start >= within.end) break;
        struct address_range found =
            data_in(memory, segment, within.start - least(within.start, start));
        if (found.start < found.end && start + found.start < within.end)
            return (struct address_range){start + found.start,
                                          least(start + found.end, within.end)};
    }
    return (struct address_range){within.end, within.end};
}

static bool close_memory(void *data) {
    struct core_memory *memory = data;
    for (size_t i = 0; i < memory->files.count; i++) module_files_close(&memory->files.items[i]);
    close(memory->descriptor);
    free(memory->files.items);
    free(memory->segments.items);
    free(memory->extents.items);
    free(memory);
    return true;
}

static range_list find_extents(int descriptor, uint64_t core_bytes) {
    range_list extents = {0};
    for (off_t at = 0; (uint64_t)at < core_bytes;) {
        off_t start = lseek(descriptor, at, SEEK_DATA);
        if (start < 0 && errno == ENXIO) break;
        off_t end = start < 0 ? start : lseek(descriptor, start, SEEK_HOLE);
        if (end <= at) start = at, end = (off_t)core_bytes;
        ranges_add(&extents, (uint64_t)start, (uint64_t)end, 0);
        at = end;
    }
    return extents;
}

struct core_memory *core_memory_open(int descriptor, uint64_t core_bytes, struct image *image) {
    struct core_memory *memory = zeroed(1, sizeof *memory);
    memory->descriptor = descriptor;
    memory->extents = find_extents(descriptor, core_bytes);
    image->source = (struct image_source){read_memory, next_data, close_memory, memory};
    return memory;
}
