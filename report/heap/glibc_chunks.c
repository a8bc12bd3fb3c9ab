// Steps from chunk to chunk. A chunk is free if the next one's header says so.
#include "report/heap/glibc_walk.h"

// So many chunks in a row are no accident of the program's own data.
enum { CONVINCING_CHUNKS = 8 };

// One run of chunks, up to fenceposts or the end of the top chunk.
struct run {
    const struct span *span;
    bool is_probe; // nothing is recorded
    uint64_t at;   // the chunk in hand, and at last the end of the run
    uint64_t count;
    const char *fault; // of the chunk in hand
};

static const char unreadable[] = "cannot be read";

static uint64_t link_weight(uint64_t from, uint64_t to) {
    uint64_t mixed = (from * UINT64_C(0x9e3779b97f4a7c15)) ^ to;
    mixed = (mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return mixed ^ (mixed >> 29);
}

static bool holds(const struct walk *walk, uint64_t address, uint64_t expected) {
    uint64_t word;
    return image_read_word(walk->image, address, &word) && word == expected;
}

bool weigh_links(struct walk *walk, uint64_t chunk, struct bin_links links) {
    walk->link_balance += link_weight(chunk, links.forward) - link_weight(links.back, chunk);
    if (!walk->follows_links || (holds(walk, links.forward + HEADER_BYTES + 8, chunk) &&
                                 holds(walk, links.back + HEADER_BYTES, chunk)))
        return true;
    return refuse_corrupt(walk, "the list of free chunks", chunk + HEADER_BYTES,
                          "has a link that does not lead back, as after a write to a freed block");
}

static bool fail(struct run *run, const char *fault) {
    run->fault = fault;
    return false;
}

static bool end_at_top(struct walk *walk, struct run *run, struct chunk_header header) {
    uint64_t bytes = chunk_bytes(header), room = run->span->range.end - run->at;
    if (bytes < MIN_CHUNK_BYTES || (run->is_probe ? bytes > room : bytes != room) ||
        (header.size & (PREV_INUSE | IS_MMAPPED)) != PREV_INUSE)
        return fail(run, "is the top chunk, and has a wrong size");
    if (!run->is_probe) walk->heap->free_bytes += bytes;
    run->at += bytes;
    return true;
}

// The main arena leaves two bare headers, or three if one more is all that remained of its top.
static bool end_at_fenceposts(struct walk *walk, struct run *run) {
    uint64_t end = align_up(run->at + MIN_CHUNK_BYTES, PAGE_BYTES);
    if (end - run->at > 3 * (uint64_t)HEADER_BYTES || end > run->span->range.end)
        return fail(run, "has an impossible size");
    for (uint64_t at = run->at + HEADER_BYTES; at < end; at += HEADER_BYTES) {
        struct chunk_header post;
        if (!fetch(walk, at, &post, sizeof post) || post.size != (HEADER_BYTES | PREV_INUSE))
            return fail(run, "has an impossible size");
    }
    run->at = end;
    return true;
}

// A full heap ends with a small chunk that lacks the arena's flag, and a header of size zero.
static bool is_end_of_heap(const struct run *run, struct chunk_header header,
                           struct chunk_header next) {
    uint64_t bytes = chunk_bytes(header);
    return run->span->kind == SPAN_HEAP && bytes <= MIN_CHUNK_BYTES && next.size == PREV_INUSE &&
           run->at + bytes + HEADER_BYTES == run->span->range.end;
}

static bool take_free_chunk(struct walk *walk, struct run *run, struct chunk_header header,
                            struct chunk_header next) {
    if (next.prev_size != chunk_bytes(header) || !(header.size & PREV_INUSE))
        return fail(run, "does not agree with the header after it, as after an overflow");
    if (run->is_probe) return true;
    struct bin_links links;
    if (!fetch(walk, run->at + HEADER_BYTES, &links, sizeof links)) return fail(run, unreadable);
    walk->heap->free_bytes += chunk_bytes(header);
    return weigh_links(walk, run->at, links);
}

static bool follow(struct walk *walk, struct run *run) {
    const struct span *span = run->span;
    uint64_t arena_flag = span->kind == SPAN_HEAP ? NON_MAIN_ARENA : 0;
    struct chunk_header header, next;
    if (!fetch(walk, run->at, &header, sizeof header)) return fail(run, unreadable);
    if (!(header.size & PREV_INUSE)) return fail(run, "has an impossible size");
    for (;; run->at += chunk_bytes(header), run->count++, header = next) {
        uint64_t bytes = chunk_bytes(header);
        if (run->at == span->top) return end_at_top(walk, run, header);
        uint64_t limit = span->top > run->at && span->top < span->range.end
                             ? span->top
                             : span->range.end - HEADER_BYTES;
        if (!bytes || bytes % HEADER_BYTES || bytes > limit - run->at || header.size & IS_MMAPPED)
            return fail(run, "has an impossible size");
        if (bytes == HEADER_BYTES && span->kind == SPAN_MAIN) return end_at_fenceposts(walk, run);
        if (!fetch(walk, run->at + bytes, &next, sizeof next))
            return fail(run, "is followed by memory that cannot be read");
        if (is_end_of_heap(run, header, next)) {
            run->at = span->range.end;
            return true;
        }
        if (bytes < MIN_CHUNK_BYTES) return fail(run, "has an impossible size");
        if (!(next.size & PREV_INUSE)) {
            if (!take_free_chunk(walk, run, header, next)) return false;
        } else if ((header.size & NON_MAIN_ARENA) != arena_flag) {
            return fail(run, "claims to be of another arena");
        } else if (!run->is_probe) {
            PUSH(walk->heap->blocks, (struct block){run->at + HEADER_BYTES, bytes - 8});
        }
    }
}

bool probe_main_span(struct walk *walk, uint64_t start, uint64_t *end) {
    struct chunk_header header;
    *end = start;
    if (!fetch(walk, start, &header, sizeof header) || header.prev_size) return false;
    const struct arena *arena = &walk->arenas.items[0];
    struct span span = {.range = {start, start + arena->system_bytes}, .top = arena->top};
    struct run run = {.span = &span, .is_probe = true, .at = start};
    bool is_span = follow(walk, &run);
    if (is_span || run.count >= CONVINCING_CHUNKS) *end = run.at;
    return is_span;
}

// Nothing records how much the program took with sbrk for itself. Returns where chunks go on.
static uint64_t pass_foreign_memory(struct walk *walk, uint64_t start, uint64_t top) {
    for (struct address_range data = {start, start}; data.end <= top;) {
        data = image_next_data(walk->image, (struct address_range){data.end, top + HEADER_BYTES});
        if (data.start >= data.end) break;
        for (uint64_t at = align_up(data.start, HEADER_BYTES), end; at < data.end;
             at += HEADER_BYTES) {
            if (!peek(walk, at, HEADER_BYTES))
                at = align_up(at + 1, PAGE_BYTES) - HEADER_BYTES;
            else if (probe_main_span(walk, at, &end) || end != at)
                return at;
        }
    }
    return 0;
}

static bool refuse_run(struct walk *walk, const struct run *run) {
    if (run->fault == unreadable)
        return refuse(walk, "the heap at " ADDRESS " cannot be read", run->at);
    return run->fault && refuse_corrupt(walk, "the block", run->at + HEADER_BYTES, run->fault);
}

static bool walk_span(struct walk *walk, const struct span *span) {
    for (uint64_t start = span->first_chunk;;) {
        struct run run = {.span = span, .at = start};
        if (!follow(walk, &run)) return refuse_run(walk, &run);
        if (span->kind == SPAN_MAIN) own(walk, start, run.at);
        if (run.at == span->range.end) return true;
        start = pass_foreign_memory(walk, run.at, span->top);
        if (!start || start >= span->range.end)
            return refuse_corrupt(walk, "the fencepost", run.at - HEADER_BYTES,
                                  "has no chunks after it");
    }
}

bool walk_spans(struct walk *walk) {
    for (size_t i = 0; i < walk->spans.count; i++) {
        const struct span *span = &walk->spans.items[i];
        if (i && span->range.start < span[-1].range.end)
            return refuse_corrupt(walk, "malloc's memory", span->range.start, "is claimed twice");
        if (span->kind == SPAN_MAPPED) {
            own(walk, span->range.start, span->range.end);
            PUSH(walk->heap->blocks,
                 (struct block){span->first_chunk + HEADER_BYTES, span->usable_bytes});
        } else if (!walk_span(walk, span)) {
            return false;
        }
    }
    return true;
}
