#include "report/trace/memory.h"

#include "report/base/text.h"
#include "sampler/proc/text.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { GUARD_BIT = 58, SWAPPED_BIT = 62, FIRST_ENTRIES = 64, MOST_ENTRIES = 4096 };

static int open_entry(uint32_t tid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool space_open(struct address_space *space, uint32_t tid) {
    space->memory = open_entry(tid, "mem");
    space->pagemap = space->memory < 0 ? -1 : open_entry(tid, "pagemap");
    return space->pagemap >= 0;
}

void space_close(struct address_space *space) {
    if (space->memory >= 0) close(space->memory);
    if (space->pagemap >= 0) close(space->pagemap);
    *space = (struct address_space){-1, -1};
}

size_t space_read(const struct address_space *space, uint64_t address, void *bytes, size_t count) {
    size_t done = 0;
    while (done < count) {
        ssize_t got =
            pread(space->memory, (char *)bytes + done, count - done, (off_t)(address + done));
        if (got <= 0) break;
        done += (size_t)got;
    }
    return done;
}

// An unmapped address gives an error, but a dead address space gives the end of the file.
bool space_is_gone(const struct address_space *space) {
    char byte;
    return pread(space->memory, &byte, 1, 0) == 0;
}

// Pages whose entries cannot be read count as touched.
struct address_range space_next_touched(const struct address_space *space,
                                        struct address_range within) {
    uint64_t entries[MOST_ENTRIES], page = within.start / PAGE_BYTES;
    uint64_t end_page = (within.end - 1) / PAGE_BYTES + 1, start = within.end;
    for (size_t batch = FIRST_ENTRIES; page < end_page; batch = MIN(2 * batch, MOST_ENTRIES)) {
        ssize_t got = pread(space->pagemap, entries, MIN(batch, end_page - page) * sizeof *entries,
                            (off_t)(page * sizeof *entries));
        if (got <= 0) {
            start = MIN(start, MAX(within.start, page * PAGE_BYTES));
            break;
        }
        for (size_t i = 0; i < (size_t)got / sizeof *entries; i++, page++) {
            if (entries[i] >> SWAPPED_BIT && !(entries[i] >> GUARD_BIT & 1))
                start = MIN(start, MAX(within.start, page * PAGE_BYTES));
            else if (start < within.end)
                return (struct address_range){start, page * PAGE_BYTES};
        }
    }
    return (struct address_range){start, within.end};
}

static bool is_device(const char *path) {
    return starts_with(path, "/dev/") && !starts_with(path, "/dev/zero") &&
           !starts_with(path, "/dev/shm/") && !starts_with(path, "/dev/hugepages/");
}

// "START-END PERMISSIONS OFFSET DEVICE INODE NAME"
static void add_region(struct live_memory *live, const char *line) {
    struct region region = {.start = hs_take_number(&line, 16)};
    line++;
    region.end = hs_take_number(&line, 16);
    region.is_readable = line[1] == 'r';
    region.is_writable = line[2] == 'w';
    region.is_executable = line[3] == 'x';
    region.is_shared = line[4] == 's';
    line += 5;
    region.file_offset = hs_take_number(&line, 16);
    const char *name = hs_skip_fields(line + 1, 2);
    if (*name) region.path = intern(&live->image->strings, name);
    region.is_absent = is_device(name);
    // A listing that changes while it is read can give a range twice.
    size_t count = live->image->regions.count;
    while (count && live->image->regions.items[count - 1].end > region.start) count--;
    live->image->regions.count = live->facts.count = count;
    PUSH(live->image->regions, region);
    PUSH(live->facts, (struct region_facts){0});
}

// A fork can wait for ever on a userfaultfd's reader, and takes huge pages that are not reserved.
static enum inheritance inheritance_of(const struct region *region, const char *flags) {
    if (strstr(flags, " um") || strstr(flags, " uw") || strstr(flags, " ui")) return FORK_IS_UNSAFE;
    if (strstr(flags, " dc") || strstr(flags, " wf")) return FORK_DROPS;
    if (region->is_shared) return FORK_SHARES;
    return strstr(flags, " ht") ? FORK_IS_UNSAFE : FORK_COPIES;
}

static void add_fact(struct region *region, struct region_facts *facts, const char *line) {
    const char *value = strchr(line, ':');
    if (!value++) return;
    if (starts_with(line, "Rss:") || starts_with(line, "Swap:") || strstr(line, "_Hugetlb:"))
        facts->touched_bytes += hs_take_number(&value, 10) << 10;
    if (!starts_with(line, "VmFlags:")) return;
    facts->inheritance = inheritance_of(region, value);
    if (strstr(value, " ac")) facts->committed_bytes = region->end - region->start;
    if (strstr(value, " io") || strstr(value, " pf")) region->is_absent = true;
}

static int read_line(const char *line, void *data) {
    struct live_memory *live = data;
    size_t count = live->facts.count;
    if (*line < 'A' || *line > 'Z')
        add_region(live, line);
    else if (count)
        add_fact(&live->image->regions.items[count - 1], &live->facts.items[count - 1], line);
    return 0;
}

bool live_read_regions(struct live_memory *live, uint32_t tid, bool wants_facts) {
    char path[64], text[HS_LINES_BYTES];
    snprintf(path, sizeof path, "/proc/%u/%s", tid, wants_facts ? "smaps" : "maps");
    live->image->regions.count = live->facts.count = 0;
    return !hs_proc_lines(AT_FDCWD, path, text, PAGE_BYTES, read_line, live) && live->facts.count;
}

static size_t readable_bytes(const struct image *image, uint64_t address, size_t count) {
    size_t done = 0;
    while (done < count) {
        const struct region *region = image_region_at(image, address + done);
        if (!region || region->is_absent) break;
        done += MIN(count - done, region->end - (address + done));
    }
    return done;
}

static size_t first_region_above(const struct image *image, uint64_t address) {
    size_t low = 0, high = image->regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (image->regions.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct address_range next_data_by_region(const struct image *image, struct address_range within,
                                         touched_finder *find, void *data) {
    for (size_t i = first_region_above(image, within.start); i < image->regions.count; i++) {
        const struct region *region = &image->regions.items[i];
        struct address_range part = {MAX(within.start, region->start),
                                     MIN(within.end, region->end)};
        if (part.start >= part.end) break;
        if (region->is_absent) continue;
        bool is_file = region->path && region->path[0] == '/' && !region->is_shared;
        if (is_file && region->is_readable && !region->is_writable) return part;
        part = find(data, region, part);
        if (part.start < part.end) return part;
    }
    return (struct address_range){within.end, within.end};
}

bool live_is_untouched(const struct live_memory *live, const struct region *region) {
    const struct region_facts *facts = &live->facts.items[region - live->image->regions.items];
    return facts->inheritance != FORK_UNKNOWN && !facts->touched_bytes;
}

static size_t read_live(void *data, uint64_t address, void *bytes, size_t count) {
    const struct live_memory *live = data;
    return space_read(&live->space, address, bytes, readable_bytes(live->image, address, count));
}

static struct address_range find_touched(void *data, const struct region *region,
                                         struct address_range within) {
    const struct live_memory *live = data;
    return live_is_untouched(live, region) ? (struct address_range){0}
                                           : space_next_touched(&live->space, within);
}

static struct address_range next_live_data(void *data, struct address_range within) {
    const struct live_memory *live = data;
    return next_data_by_region(live->image, within, find_touched, data);
}

static uint64_t entry_address_of(uint32_t tid) {
    char path[64];
    uint64_t pairs[64][2] = {0};
    snprintf(path, sizeof path, "/proc/%u/auxv", tid);
    hs_proc_read(path, (char *)pairs, sizeof pairs);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == AT_ENTRY) return pairs[i][1];
    return 0;
}

bool live_open(struct live_memory *live, uint32_t tid, struct image *image) {
    *live = (struct live_memory){.image = image};
    image->is_live = true;
    image->entry_address = entry_address_of(tid);
    image->source = (struct image_source){read_live, next_live_data, NULL, live};
    return space_open(&live->space, tid) && live_read_regions(live, tid, false);
}

void live_close(struct live_memory *live) {
    if (live->image) space_close(&live->space);
    free(live->facts.items);
    *live = (struct live_memory){0};
}
