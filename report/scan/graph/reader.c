#include "report/scan/graph/reader.h"

#include "sampler/os/system.h"

static bool holds(struct address_range range, uint64_t address) {
    return address >= range.start && address < range.end;
}

static uint64_t word_floor(uint64_t address) {
    return address & ~(uint64_t)(WORD_BYTES - 1);
}

static void find_data(struct word_reader *reader, struct address_range within) {
    struct address_range data = image_next_data(reader->image, within);
    if (data.start >= data.end) data = (struct address_range){within.end, within.end};
    reader->data = (struct address_range){word_floor(data.start), word_floor(data.end + 7)};
    reader->zeros = (struct address_range){within.start, reader->data.start};
}

static uint64_t end_of_unreadable(const struct image *image, uint64_t address, uint64_t end) {
    const struct region *region = image_region_at(image, address);
    if (region && !region->is_readable) return HS_MIN(region->end, end);
    return HS_MIN(address | (HEAP_PAGE_BYTES - 1), end - 1) + 1;
}

// Moves the window to the start of the range, or else moves that start on.
static void advance(struct word_reader *reader, struct address_range *rest) {
    uint64_t end = HS_MAX(rest->end, word_floor(reader->ahead_end));
    if (!holds(reader->zeros, rest->start) && !holds(reader->data, rest->start))
        find_data(reader, (struct address_range){rest->start, end});
    if (holds(reader->zeros, rest->start)) {
        rest->start = reader->zeros.end;
        return;
    }
    size_t wanted_bytes = HS_MIN(HS_MIN(end, reader->data.end) - rest->start, WINDOW_BYTES);
    size_t bytes = word_floor(image_read(reader->image, rest->start, reader->words, wanted_bytes));
    reader->window = (struct address_range){rest->start, rest->start + bytes};
    if (bytes) return;
    rest->start = end_of_unreadable(reader->image, rest->start, rest->end);
    reader->unread_bytes += rest->start - reader->window.start;
}

bool next_words(struct word_reader *reader, struct address_range *rest, struct word_run *run) {
    rest->end = word_floor(rest->end);
    while (rest->start < rest->end) {
        rest->start = word_floor(rest->start + WORD_BYTES - 1);
        if (holds(reader->window, rest->start)) {
            uint64_t end = HS_MIN(rest->end, reader->window.end);
            size_t first = (rest->start - reader->window.start) / WORD_BYTES;
            *run = (struct word_run){rest->start, reader->words + first,
                                     (end - rest->start) / WORD_BYTES};
            rest->start = end;
            return run->count > 0;
        }
        if (rest->start < rest->end) advance(reader, rest);
    }
    return false;
}
