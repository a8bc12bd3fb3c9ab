#include "report/heap/recorded.h"

#include <stdlib.h>

enum {
    MOST_UNRECORDED_BLOCKS = 16, // libc makes a few while the library calls it
    QUANTUM_BYTES = 16,
    MIMALLOC_CLASS_BYTES = 128 << 10,
    PIECE_WORDS = 512,
};

const char *why_samples_are_stale(const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    if (header->notices & (HS_NOTICE_ALLOCATOR_IN_PROGRAM | HS_NOTICE_ALLOCATOR_AHEAD))
        return "its calls do not pass through heapsieve. Link it as a shared library, after "
               "heapsieve's in LD_PRELOAD";
    if (header->notices & HS_NOTICE_JEMALLOC_API)
        return "the program calls mallocx, which was not recorded. Preload "
               "libheapsieve-jemalloc.so";
    if (header->notices & (HS_NOTICE_PREFIXED_API | HS_NOTICE_DEEP_BOUND))
        return "some calls reach an allocator without passing through heapsieve. `heapsieve "
               "report` says which";
    if (header->notices & HS_NOTICE_LEFT_FILE)
        return "the profile stopped when its disk nearly filled. Make room there";
    if (header->missed_frees) return "some frees were not recorded. Run the program again";
    return header->deferred_records ? "some records were waiting for a thread. Scan again" : NULL;
}

const char *why_samples_are_partial(const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    if (header->flags & HS_FLAG_ATTACHED)
        return "the blocks from before the attach are not in its profile. Start it with `heapsieve "
               "run --interval exact`, or use glibc's malloc";
    if (header->interval_setting != HS_INTERVAL_EXACT || header->changed_interval_bytes ||
        header->notices & (HS_NOTICE_STOPPED | HS_NOTICE_THINNED))
        return "not every block was recorded. Use --interval exact for the whole run, or glibc's "
               "malloc";
    if (header->flags & HS_FLAG_FORKED)
        return "the blocks that a forked child inherits are not in its profile. Use glibc's malloc";
    double recorded = 0, live = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        recorded += profile->samples.items[i].site != NONE;
    for (size_t i = 0; i < profile->sites.count; i++)
        live += profile->sites.items[i].views[VIEW_LIVE].samples;
    if (recorded < live || header->dropped_samples)
        return "some blocks found no room in the profile. Raise --max-size";
    return NULL;
}

// Of two at one address, the larger comes first.
static int by_address(const void *one, const void *other) {
    const struct block *a = one, *b = other;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->bytes, a->bytes);
}

static void collect(const struct profile *profile, struct heap *heap) {
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct hs_sample_record *record = profile->samples.items[i].record;
        if (profile->samples.items[i].site != NONE && record->address &&
            record->address < HS_POOL_BIT && record->size_bytes < HS_POOL_BIT)
            PUSH(heap->blocks, (struct block){record->address, record->size_bytes});
    }
    SORT(heap->blocks, by_address);
    size_t kept = 0;
    for (size_t i = 0, end = 0; i < heap->blocks.count; i++) {
        struct block block = heap->blocks.items[i];
        if (block.start < end) continue;
        heap->blocks.items[kept++] = block;
        end = block.start + (block.bytes ? block.bytes : 1);
    }
    heap->blocks.count = kept;
}

static int place_of(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct block *block = item;
    return address < block->start ? -1 : address - block->start > block->bytes;
}

static const struct block *block_at(const struct heap *heap, uint64_t address) {
    return heap->blocks.count ? bsearch(&address, heap->blocks.items, heap->blocks.count,
                                        sizeof(struct block), place_of)
                              : NULL;
}

// The block's bytes as far as the last word before `end` that points to another block.
static uint64_t bytes_in_use(const struct image *image, const struct heap *heap, struct block block,
                             uint64_t end) {
    uint64_t words[PIECE_WORDS], at = (block.start + block.bytes) & -sizeof *words;
    for (size_t count = 1; count && at + sizeof *words <= end;) {
        count = image_read(image, at, words, end - at < sizeof words ? end - at : sizeof words) /
                sizeof *words;
        for (size_t i = 0; i < count; i++) {
            at += sizeof *words;
            const struct block *target = block_at(heap, words[i]);
            if (target && target->start != block.start) block.bytes = at - block.start;
        }
    }
    return block.bytes;
}

// jemalloc has four sizes to each doubling, and so has mimalloc for smaller blocks. Otherwise only
// a bound is known, which may reach into a free neighbour.
static uint64_t most_usable_bytes(enum allocator_kind kind, uint64_t bytes) {
    if (kind != ALLOCATOR_JEMALLOC && (kind != ALLOCATOR_MIMALLOC || bytes > MIMALLOC_CLASS_BYTES))
        return bytes + bytes / 4 + QUANTUM_BYTES - 1;
    if (bytes <= QUANTUM_BYTES / 2) return QUANTUM_BYTES / 2;
    uint64_t step = (UINT64_C(1) << hs_size_class_of(bytes)) / 8;
    if (step < QUANTUM_BYTES) step = QUANTUM_BYTES;
    return (bytes + step - 1) & -step;
}

void take_samples_as_blocks(const struct image *image, const struct profile *profile,
                            enum allocator_kind kind, bool keeps_slack, struct heap *heap) {
    collect(profile, heap);
    heap->has_requested_sizes = true;
    for (size_t i = 0; keeps_slack && i < heap->blocks.count; i++) {
        struct block *block = &heap->blocks.items[i];
        uint64_t end = block->start + most_usable_bytes(kind, block->bytes);
        if (i + 1 < heap->blocks.count && block[1].start < end) end = block[1].start;
        block->bytes = bytes_in_use(image, heap, *block, end);
    }
}

static bool passes_through(const struct profile *profile, uint32_t site,
                           const struct loaded_module *module) {
    for (uint32_t frame = profile->sites.items[site].frame; frame != NONE;
         frame = profile->frames.items[frame].caller)
        if (profile->frames.items[frame].module != NONE &&
            profile->modules.items[profile->frames.items[frame].module].record->start ==
                module->record->start)
            return true;
    return false;
}

void find_allocators_blocks(const struct profile *profile, const struct loaded_module *allocator,
                            struct heap *heap) {
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        if (sample->site != NONE && passes_through(profile, sample->site, allocator))
            PUSH(heap->allocators_blocks, sample->record->address);
    }
}

void trim_to_samples(const struct image *image, const struct profile *profile, bool keeps_slack,
                     struct heap *heap) {
    struct heap samples = {0};
    collect(profile, &samples);
    size_t trimmed = 0;
    for (size_t i = 0, j = 0; i < heap->blocks.count; i++) {
        struct block *block = &heap->blocks.items[i];
        while (j < samples.blocks.count && samples.blocks.items[j].start < block->start) j++;
        if (j == samples.blocks.count) break;
        struct block sample = samples.blocks.items[j];
        if (sample.start != block->start || sample.bytes > block->bytes) continue;
        block->bytes = keeps_slack ? bytes_in_use(image, heap, sample, block->start + block->bytes)
                                   : sample.bytes;
        trimmed++;
    }
    size_t left = heap->blocks.count - trimmed;
    heap->has_requested_sizes = left <= MOST_UNRECORDED_BLOCKS && left <= trimmed;
    heap_free(&samples);
}
