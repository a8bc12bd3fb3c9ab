#include "report/scan/graph/pinned.h"

#include "report/scan/graph/reader.h"
#include "report/scan/graph/sites.h"
#include "sampler/os/system.h"

enum { HEADER_BYTES = 8, ALIGNMENT_BYTES = 16, MIN_USABLE_BYTES = 24 };

// The page that the sweep has come to, and the blocks on it.
struct sweep {
    const struct graph *graph;
    struct findings *findings;
    uint64_t page;
    uint64_t used_bytes;
    uint32_t first_block;
    uint32_t last_block;
    size_t next_sample;
};

static void share_out(struct sweep *sweep, double bytes_per_block) {
    const struct scan_input *input = sweep->graph->input;
    const uint32_t *blocks = sweep->graph->sampled_blocks;
    for (size_t i = sweep->next_sample; i < input->sample_count; i++) {
        if (blocks[i] == NO_NODE || blocks[i] < sweep->first_block) {
            if (i == sweep->next_sample) sweep->next_sample++;
            continue;
        }
        if (blocks[i] > sweep->last_block) return;
        site_of_sample(sweep->findings, &input->samples[i])->pinned_bytes +=
            bytes_per_block * input->samples[i].count;
    }
}

static void end_page(struct sweep *sweep) {
    if (sweep->used_bytes == 0 || sweep->used_bytes >= HEAP_PAGE_BYTES / 2) return;
    uint64_t free_bytes = HEAP_PAGE_BYTES - sweep->used_bytes;
    sweep->findings->pinned_bytes += free_bytes;
    share_out(sweep, (double)free_bytes / (sweep->last_block - sweep->first_block + 1));
}

static void use(struct sweep *sweep, uint32_t block, uint64_t start, uint64_t end) {
    if (start / HEAP_PAGE_BYTES != sweep->page) {
        end_page(sweep);
        sweep->page = start / HEAP_PAGE_BYTES;
        sweep->used_bytes = 0;
        sweep->first_block = block;
    }
    sweep->used_bytes += end - start;
    sweep->last_block = block;
}

static uint64_t usable_bytes(const struct heap *heap, uint64_t bytes) {
    if (!heap->has_requested_sizes) return bytes;
    uint64_t chunk_bytes =
        (bytes + HEADER_BYTES + ALIGNMENT_BYTES - 1) & -(uint64_t)ALIGNMENT_BYTES;
    return HS_MAX(chunk_bytes - HEADER_BYTES, MIN_USABLE_BYTES);
}

// A chunk that is a mapping of its own has padding, but nothing free.
static bool is_mapped(const struct heap *heap, const struct block *block) {
    enum { MIN_MAPPED_BYTES = 128 << 10 };
    if (heap->has_requested_sizes) return block->bytes >= MIN_MAPPED_BYTES;
    return (block->start + block->bytes) % HEAP_PAGE_BYTES == 0;
}

void sum_pinned(const struct graph *graph, struct findings *findings) {
    const struct heap *heap = graph->input->heap;
    struct sweep sweep = {.graph = graph, .findings = findings};
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const struct block *block = &graph->blocks[i];
        if (is_mapped(heap, block)) continue;
        uint64_t start = block->start - HEADER_BYTES;
        uint64_t end = block->start + usable_bytes(heap, block->bytes);
        uint64_t first_page_end = (start | (HEAP_PAGE_BYTES - 1)) + 1;
        use(&sweep, i, start, HS_MIN(end, first_page_end));
        if (end > first_page_end) use(&sweep, i, (end - 1) & -(uint64_t)HEAP_PAGE_BYTES, end);
    }
    end_page(&sweep);
    // The allocator's own few chunks look free here.
    findings->pinned_bytes = HS_MIN(findings->pinned_bytes, heap->free_bytes);
}
