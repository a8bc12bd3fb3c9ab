// Searches anonymous memory for what malloc maps and keeps no list of: large chunks, and the main
// arena's memory once sbrk has failed. What is found must add up to malloc's own totals.
#include "report/heap/glibc_walk.h"

#include <stdlib.h>
#include <string.h>

enum { HUGE_PAGES_FLAG = 1, MAX_MOVED_LEAD_BYTES = 4 << 20, MAX_TRIALS = 1 << 22 };

typedef VECTOR(struct span) span_list;

struct sweep {
    struct walk *walk;
    span_list chunks;
    span_list main_spans;
    bool seeks_main_spans;
};

static bool is_all_anonymous(const struct image *image, struct address_range range) {
    for (uint64_t at = range.start; at < range.end;) {
        const struct region *region = image_region_at(image, at);
        if (!region || !is_anonymous_region(region)) return false;
        at = region->end;
    }
    return true;
}

// Whether a mapped chunk's header lies `lead` bytes into a mapping. From 2.43 on its size leaves
// out the mapping's last 16 bytes.
static bool read_mapped(struct walk *walk, uint64_t base, uint64_t lead, struct span *span) {
    struct chunk_header header;
    if (!fetch(walk, base + lead, &header, sizeof header)) return false;
    uint64_t bytes = chunk_bytes(header), tail = has_fast_bins(walk) ? 0 : HEADER_BYTES;
    if ((header.size & SIZE_FLAGS) != IS_MMAPPED || bytes < MIN_CHUNK_BYTES || bytes >> 56 ||
        (lead + bytes + tail) % PAGE_BYTES ||
        (header.prev_size & ~(uint64_t)(tail ? HUGE_PAGES_FLAG : 0)) != lead)
        return false;
    *span = (struct span){.range = {base, base + lead + bytes + tail},
                          .first_chunk = base + lead,
                          .usable_bytes = bytes - (tail ? 8 : HEADER_BYTES),
                          .kind = SPAN_MAPPED};
    return true;
}

static bool is_filler(struct walk *walk, uint64_t address, size_t count) {
    const unsigned char *bytes = peek(walk, address, count);
    return bytes && !memcmp(bytes, bytes + 1, count - 1);
}

// mremap keeps a chunk's place in its mapping, but not an alignment of more than a page. Nothing
// but M_PERTURB's filler comes before the header.
static bool find_moved_header(struct walk *walk, uint64_t base, uint64_t end, struct span *span) {
    if (end - base > MAX_MOVED_LEAD_BYTES) end = base + MAX_MOVED_LEAD_BYTES;
    struct address_range data = {.end = base + PAGE_BYTES};
    while (data.end < end) {
        data = image_next_data(walk->image, (struct address_range){data.end, end});
        if (data.start >= data.end) break;
        for (uint64_t at = align_up(data.start + 1, PAGE_BYTES); at <= data.end; at += PAGE_BYTES)
            if (!is_filler(walk, at - HEADER_BYTES, HEADER_BYTES))
                return read_mapped(walk, base, at - HEADER_BYTES - base, span);
    }
    return false;
}

// memalign writes a second header further in, and leaves the first, whose size mremap makes stale.
static void find_aligned_header(struct walk *walk, struct span *span) {
    uint64_t base = span->range.start, end = span->range.end;
    for (uint64_t alignment = MIN_CHUNK_BYTES; alignment <= PAGE_BYTES; alignment *= 2)
        if (read_mapped(walk, base, alignment - HEADER_BYTES, span)) return;
    if (!is_filler(walk, base + HEADER_BYTES, PAGE_BYTES - HEADER_BYTES)) return;
    if (find_moved_header(walk, base, end, span)) return;
    for (uint64_t alignment = MAX_MOVED_LEAD_BYTES; alignment < end - base; alignment *= 2)
        if (read_mapped(walk, base, align_up(base + 1, alignment) - HEADER_BYTES - base, span))
            return;
}

// Returns the end of what starts at the address, or the address.
static uint64_t examine(struct sweep *sweep, uint64_t at) {
    struct walk *walk = sweep->walk;
    struct span span;
    if (at % PAGE_BYTES == 0 && read_mapped(walk, at, 0, &span)) {
        find_aligned_header(walk, &span);
        if (!is_all_anonymous(walk->image, span.range)) return at;
        PUSH(sweep->chunks, span);
        return span.range.end;
    }
    uint64_t end = at;
    if (sweep->seeks_main_spans && probe_main_span(walk, at, &end))
        PUSH(sweep->main_spans, (struct span){.range = {at, end},
                                              .first_chunk = at,
                                              .top = walk->arenas.items[0].top,
                                              .kind = SPAN_MAIN});
    return end;
}

// Returns how far it got, which may be past the range.
static uint64_t sweep_range(struct sweep *sweep, struct address_range range, uint64_t step) {
    uint64_t at = range.start;
    while (at < range.end) {
        struct address_range data =
            image_next_data(sweep->walk->image, (struct address_range){at, range.end});
        if (data.start >= data.end) return range.end;
        for (at = align_up(data.start, step); at < data.end;) {
            uint64_t end = examine(sweep, at);
            at = align_up(end > at ? end : at + 1, step);
        }
    }
    return at;
}

static void sweep_regions(struct sweep *sweep) {
    const struct walk *walk = sweep->walk;
    const struct region *sbrk_region = image_region_at(walk->image, walk->parameters.sbrk_base);
    uint64_t at = 0;
    size_t passed = 0;
    for (size_t i = 0; i < walk->image->regions.count; i++) {
        const struct region *region = &walk->image->regions.items[i];
        if (!is_anonymous_region(region) || !region->is_readable || region->is_absent) continue;
        uint64_t step =
            sweep->seeks_main_spans && region == sbrk_region ? HEADER_BYTES : PAGE_BYTES;
        if (at < region->start) at = region->start;
        while (at < region->end) {
            const struct span *known =
                passed < walk->spans.count ? &walk->spans.items[passed] : NULL;
            if (known && known->range.start <= at) {
                if (at < known->range.end) at = known->range.end;
                passed++;
            } else {
                bool is_cut = known && known->range.start < region->end;
                uint64_t end = is_cut ? known->range.start : region->end;
                at = sweep_range(sweep, (struct address_range){at, end}, step);
            }
        }
    }
}

static uint64_t span_bytes(const struct span *span) {
    return span->range.end - span->range.start;
}

static uint64_t total_bytes(const span_list *spans) {
    uint64_t total = 0;
    for (size_t i = 0; i < spans->count; i++) total += span_bytes(&spans->items[i]);
    return total;
}

// A search for the candidates that are the program's own data, and only look like chunks.
struct sifting {
    const span_list *chunks;
    bool is_total_high; // from 2.43 on, each mremap adds 16 bytes to malloc's total for good
    size_t trial[8], answer[8];
    size_t surplus, answers, trials;
};

// NOLINTNEXTLINE(misc-no-recursion): no deeper than `trial` is long
static void sift(struct sifting *sifting, size_t depth, size_t from, int64_t excess_bytes) {
    if (depth == sifting->surplus) {
        if ((sifting->is_total_high ? excess_bytes <= 0 : !excess_bytes) && !sifting->answers++)
            memcpy(sifting->answer, sifting->trial, sizeof sifting->answer);
        return;
    }
    for (size_t i = from; i < sifting->chunks->count && ++sifting->trials < MAX_TRIALS; i++) {

        sifting->trial[depth] = i;
        int64_t rest = excess_bytes - (int64_t)span_bytes(&sifting->chunks->items[i]);
        if (rest >= 0 || sifting->is_total_high) sift(sifting, depth + 1, i + 1, rest);
    }
}

// Succeeds if there is just one way to make the totals agree.
static bool drop_lookalikes(const struct walk *walk, span_list *chunks) {
    const struct parameters *parameters = &walk->parameters;
    struct sifting sifting = {.chunks = chunks,
                              .is_total_high = !has_fast_bins(walk),
                              .surplus = chunks->count - parameters->mapped_count};
    if (sifting.surplus > COUNT_OF(sifting.trial) || parameters->mapped_bytes >> 56) return false;
    sift(&sifting, 0, 0, (int64_t)(total_bytes(chunks) - parameters->mapped_bytes));
    if (sifting.answers != 1 || sifting.trials >= MAX_TRIALS) return false;
    while (sifting.surplus)
        chunks->items[sifting.answer[--sifting.surplus]] = chunks->items[--chunks->count];
    return true;
}

static bool check_chunks(struct walk *walk, span_list *chunks) {
    const struct parameters *parameters = &walk->parameters;
    if (!parameters->mapped_count) chunks->count = 0;
    if (drop_lookalikes(walk, chunks)) return true;
    return refuse(walk,
                  "the heap is corrupt or not understood: malloc's totals at " ADDRESS
                  " count %" PRIu64 " mapped blocks of %" PRIu64 " bytes, but %zu of %" PRIu64
                  " bytes have a header",
                  parameters->address, parameters->mapped_count, parameters->mapped_bytes,
                  chunks->count, total_bytes(chunks));
}

// What the program took with sbrk counts as the arena's too, until sbrk first fails.
static bool check_main_spans(struct walk *walk, const span_list *spans) {
    const struct arena *arena = &walk->arenas.items[0];
    uint64_t counted = total_bytes(spans), end = walk->parameters.sbrk_base;
    bool has_top = false;
    for (size_t i = 0; i < spans->count; i++) {
        struct address_range range = spans->items[i].range;
        has_top |= arena->top >= range.start && arena->top < range.end;
        if (range.start < end || counted >= arena->system_bytes) continue;
        counted += range.start - end;
        end = range.end;
    }
    return (has_top && counted == arena->system_bytes) ||
           refuse_corrupt(walk, "the arena", arena->address,
                          "counts other memory than was found to hold its chunks");
}

static int compare_spans(const void *a, const void *b) {
    return COMPARE(((const struct span *)a)->range.start, ((const struct span *)b)->range.start);
}

static void adopt(struct walk *walk, span_list *spans) {
    for (size_t i = 0; i < spans->count; i++) PUSH(walk->spans, spans->items[i]);
    free(spans->items);
}

bool find_mapped_spans(struct walk *walk) {
    const struct arena *arena = &walk->arenas.items[0];
    struct sweep sweep = {.walk = walk,
                          .seeks_main_spans = arena->system_bytes && !arena->is_contiguous};
    SORT(walk->spans, compare_spans);
    if (sweep.seeks_main_spans || walk->parameters.mapped_count) sweep_regions(&sweep);
    bool is_sound = check_chunks(walk, &sweep.chunks) &&
                    (!sweep.seeks_main_spans || check_main_spans(walk, &sweep.main_spans));
    adopt(walk, &sweep.chunks);
    adopt(walk, &sweep.main_spans);
    SORT(walk->spans, compare_spans);
    return is_sound;
}
