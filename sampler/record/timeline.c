#include "sampler/record/timeline.h"

#include "sampler/format/tally.h"
#include "sampler/proc/text.h"

enum {
    FIRST_PERIOD_SHIFT = 23,   // 8 ms
    READING_PERIOD_SHIFT = 27, // 134 ms
    LEAST_GROWTH_BYTES = 2 << 20,
    MOST_EPOCHS = 4096,
};

void hs_timeline_raise_anonymous(struct hs_store *store, uint64_t resident_bytes,
                                 uint64_t file_bytes) {
    if (resident_bytes > file_bytes + store->header->peak_anonymous_bytes)
        store->header->peak_anonymous_bytes = resident_bytes - file_bytes;
}

void hs_timeline_read_resident(struct hs_store *store, uint64_t now_ns) {
    char line[128];
    if (hs_proc_read("/proc/self/statm", line, sizeof line) <= 0) return;
    // In pages: all that is mapped, what is resident, and how much of that is files'.
    const char *text = line;
    hs_take_number(&text, 10);
    static uint64_t page_bytes;
    if (!page_bytes) page_bytes = hs_auxiliary(AT_PAGESZ);
    store->header->resident_bytes = hs_take_number(&text, 10) * page_bytes;
    store->header->resident_file_bytes = hs_take_number(&text, 10) * page_bytes;
    hs_timeline_raise_anonymous(store, store->header->resident_bytes,
                                store->header->resident_file_bytes);
    store->header->resident_ns = now_ns;
    store->header->own_bytes = hs_mapped_bytes();
}

// Doubles the period, and merges the neighbours that are no further apart, down to half the points.
// Those that are further apart stand for a level stretch, which a merge would lose. A reader that
// comes in the middle sees points out of order, and skips them.
static void merge_neighbours(struct hs_timeline_state *timeline, struct hs_point *points) {
    uint64_t period_ns = UINT64_C(1) << (FIRST_PERIOD_SHIFT + ++timeline->doublings);
    uint32_t count = timeline->points, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct hs_point point = points[i];
        if (i + 1 < count && points[i + 1].ns - point.ns <= period_ns &&
            timeline->points > HS_TIMELINE_POINTS / 2) {
            double highest_bytes = point.highest_bytes;
            point = points[++i];
            point.highest_bytes = HS_MAX(point.highest_bytes, highest_bytes);
            timeline->points--;
        }
        points[kept++] = point;
    }
}

// A reading can take 60 microseconds, which at every point would be most of the profiler's cost.
// While the points are close, it goes to the first few, to those that outlast the halvings, and to
// a heap that has grown by a quarter, which may be on its way to being killed.
static bool wants_reading(const struct hs_timeline_state *timeline, double live_bytes,
                          uint64_t now_ns) {
    uint64_t place = (uint64_t)(timeline->points + 1) << (FIRST_PERIOD_SHIFT + timeline->doublings);
    return !(place & (place - 1)) || place % (UINT64_C(1) << READING_PERIOD_SHIFT) == 0 ||
           (now_ns - timeline->read_ns) >> READING_PERIOD_SHIFT > 1 ||
           live_bytes > timeline->grown_bytes;
}

HS_COLD void hs_timeline_add_point(struct hs_timeline_state *timeline, struct hs_store *store,
                                   uint64_t now_ns) {
    bool is_first_event = !timeline->due_ns;
    timeline->due_ns = now_ns + (UINT64_C(1) << (FIRST_PERIOD_SHIFT + timeline->doublings));
    if (is_first_event) return;
    if (!timeline->record) {
        if (!hs_store_reserve(store, HS_KIND_TIMELINE, sizeof(struct hs_timeline), false)) return;
        store->margin_bytes -= sizeof(struct hs_timeline);
        timeline->record = hs_store_commit(store, sizeof(struct hs_timeline));
    }
    const struct hs_header *header = store->header;
    struct hs_timeline *record = hs_store_at(store, timeline->record);
    if (timeline->points == HS_TIMELINE_POINTS)
        while (timeline->points > HS_TIMELINE_POINTS * 3 / 4)
            merge_neighbours(timeline, record->points);
    bool is_read = wants_reading(timeline, header->live_bytes, now_ns);
    if (is_read) {
        hs_timeline_read_resident(store, timeline->read_ns = now_ns);
        // Cut to a float's digits, this cannot round: exact mode keeps the host's flags in force.
        double grown_bytes = 1.25 * hs_to_float(header->live_bytes) + LEAST_GROWTH_BYTES;
        if (grown_bytes > timeline->grown_bytes) timeline->grown_bytes = grown_bytes;
    }
    record->points[timeline->points++] =
        (struct hs_point){.ns = header->updated_ns,
                          .allocated_bytes = header->allocated_bytes,
                          .live_bytes = header->live_bytes,
                          .live_variance = header->live_variance,
                          .highest_bytes = timeline->highest_bytes,
                          .resident_bytes = is_read ? header->resident_bytes : 0};
    HS_STORE(record->count, timeline->points, RELEASE); // pairs with the reader
    timeline->highest_bytes = header->live_bytes;
}

HS_COLD void hs_timeline_close_epoch(struct hs_timeline_state *timeline, struct hs_store *store,
                                     const struct hs_epoch_end *end, uint32_t mark) {
    HS_STORE(timeline->epochs, timeline->epochs + 1, RELAXED);
    struct hs_epoch *epoch = timeline->epochs <= MOST_EPOCHS
                                 ? hs_store_reserve(store, HS_KIND_EPOCH, sizeof *epoch, false)
                                 : NULL;
    if (!epoch) {
        store->header->dropped_marks++;
        return;
    }
    epoch->mark = mark;
    epoch->end = *end;
    hs_store_commit(store, sizeof *epoch);
}

HS_COLD void hs_timeline_take_marks(struct hs_timeline_state *timeline, struct hs_store *store) {
    struct hs_header *header = store->header;
    uint32_t posted = HS_LOAD(header->marks_posted, ACQUIRE); // pairs with the command
    if (posted - timeline->marks_taken > HS_PENDING_MARKS) timeline->marks_taken = posted; // junk
    while (timeline->marks_taken != posted) {
        struct hs_epoch_end end = header->marks[timeline->marks_taken % HS_PENDING_MARKS];
        hs_timeline_close_epoch(timeline, store, &end, ++timeline->marks_taken);
    }
    HS_STORE(header->marks_taken, posted, RELEASE);
}
