#include "report/scan/claims.h"

#include "report/base/text.h"
#include "report/symbolize/demangle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// From one bound of a claim to the next.
struct piece {
    uint64_t start;
    const struct claim *winner; // or NULL
    size_t next_open;           // itself until it is won, and then a later piece
};
typedef VECTOR(struct piece) piece_list;

struct absence {
    uint64_t bytes;
    const struct region *first;
};

uint32_t add_root(struct root_finder *finder, struct root root) {
    struct roots *roots = finder->roots;
    root.name = intern(&roots->strings, root.name);
    root.place = intern(&roots->strings, root.place);
    PUSH(roots->list, root);
    return (uint32_t)roots->list.count - 1;
}

const char *source_name(struct root_finder *finder, const char *symbol) {
    char *name = function_name(symbol), *dot = strrchr(name, '.');
    // gcc numbers the static variables of C functions.
    if (dot && dot != name && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")]) *dot = '\0';
    const char *kept = intern(&finder->roots->strings, name);
    free(name);
    return kept;
}

void claim(struct root_finder *finder, struct address_range range, uint32_t root) {
    if (range.start < range.end) PUSH(finder->claims, (struct claim){range, root, false});
}

void claim_for_thread(struct root_finder *finder, struct address_range range, uint32_t root) {
    if (range.start < range.end) PUSH(finder->claims, (struct claim){range, root, true});
}

static size_t first_block_past(const struct heap *heap, uint64_t address) {
    size_t low = 0, high = heap->blocks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (heap->blocks.items[middle].start + heap->blocks.items[middle].bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct block *block_around(const struct heap *heap, uint64_t address) {
    size_t i = first_block_past(heap, address);
    return i < heap->blocks.count && heap->blocks.items[i].start <= address ? &heap->blocks.items[i]
                                                                            : NULL;
}

static int by_start(const void *left, const void *right) {
    return COMPARE(((const struct piece *)left)->start, ((const struct piece *)right)->start);
}

// No piece crosses the bound of a claim or of a region.
static piece_list cut_pieces(const struct root_finder *finder) {
    piece_list pieces = {0};
    for (size_t i = 0; i < finder->claims.count; i++) {
        PUSH(pieces, (struct piece){.start = finder->claims.items[i].range.start});
        PUSH(pieces, (struct piece){.start = finder->claims.items[i].range.end});
    }
    for (size_t i = 0; i < finder->image->regions.count; i++) {
        PUSH(pieces, (struct piece){.start = finder->image->regions.items[i].start});
        PUSH(pieces, (struct piece){.start = finder->image->regions.items[i].end});
    }
    SORT(pieces, by_start);
    size_t count = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        if (count && pieces.items[count - 1].start == pieces.items[i].start) continue;
        pieces.items[count] = (struct piece){.start = pieces.items[i].start, .next_open = count};
        count++;
    }
    pieces.count = count;
    return pieces;
}

// The last piece is never won, as every claim ends by its start.
static size_t first_open(struct piece *pieces, size_t i) {
    while (pieces[i].next_open != i)
        i = pieces[i].next_open = pieces[pieces[i].next_open].next_open;
    return i;
}

static void award(const piece_list *pieces, const struct claim *claimed) {
    struct piece *items = pieces->items, key = {.start = claimed->range.start};
    const struct piece *first = bsearch(&key, items, pieces->count, sizeof key, by_start);
    for (size_t i = first_open(items, (size_t)(first - items)); items[i].start < claimed->range.end;
         i = first_open(items, i)) {
        items[i].winner = claimed;
        items[i].next_open = i + 1;
    }
}

static void add_range(struct roots *roots, uint64_t start, uint64_t end, uint32_t root) {
    if (start < end) PUSH(roots->ranges, (struct root_range){{start, end}, root});
}

static void add_between_blocks(const struct root_finder *finder, struct address_range range,
                               uint32_t root) {
    const struct heap *heap = finder->heap;
    for (size_t i = first_block_past(heap, range.start);
         i < heap->blocks.count && heap->blocks.items[i].start < range.end; i++) {
        add_range(finder->roots, range.start, heap->blocks.items[i].start, root);
        range.start = heap->blocks.items[i].start + heap->blocks.items[i].bytes;
    }
    add_range(finder->roots, range.start, range.end, root);
}

static void tell_of_absence(const struct root_finder *finder, struct absence absence) {
    char *notice = text_format(
        "%" PRIu64 " bytes that may hold pointers %s, the first in %s at 0x%" PRIx64
        ". Blocks that only they hold are counted as lost.%s",
        absence.bytes, finder->image->is_live ? "cannot be read" : "are not in the core",
        absence.first->path ? absence.first->path : "an anonymous mapping", absence.first->start,
        finder->image->is_live
            ? ""
            : " They were never touched, or else coredump_filter or "
              "MADV_DONTDUMP left them out. Scan the running process to be sure.");
    PUSH(finder->roots->notices, intern(&finder->roots->strings, notice));
    finder->roots->lacks_memory = true;
    free(notice);
}

void settle_claims(struct root_finder *finder) {
    piece_list pieces = cut_pieces(finder);
    for (size_t i = 0; pieces.count && i < finder->claims.count; i++)
        award(&pieces, &finder->claims.items[i]);
    struct absence absence = {0};
    for (size_t i = 0; i + 1 < pieces.count; i++) {
        const struct claim *winner = pieces.items[i].winner;
        struct address_range range = {pieces.items[i].start, pieces.items[i + 1].start};
        const struct region *region = image_region_at(finder->image, range.start);
        if (!winner || winner->root == NO_ROOT || !region || !region->is_readable) continue;
        if (region->is_absent) {
            absence.bytes += range.end - range.start;
            if (!absence.first) absence.first = region;
        } else if (winner->may_be_in_block) {
            add_range(finder->roots, range.start, range.end, winner->root);
        } else {
            add_between_blocks(finder, range, winner->root);
        }
    }
    if (absence.first) tell_of_absence(finder, absence);
    free(pieces.items);
    free(finder->claims.items);
}
