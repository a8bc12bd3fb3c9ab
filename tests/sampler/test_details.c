// Histories, size classes, objects and the timeline, against simple models.
#include "sampler/maths.h"
#include "tests/sampler/recording.h"
#include "tests/support/support.h"

static struct hs_recorder recorder;

// The next record of this kind after the one given, or from the start.
static const void *next_record(const void *after, enum hs_kind kind) {
    const char *at =
        after ? (const char *)after + ((const struct hs_record *)after)->words * HS_WORD_BYTES
              : recorder.store.records + HS_HEADER_BYTES;
    for (; at < recorder.store.records + recorder.store.used_bytes;
         at += ((const struct hs_record *)at)->words * HS_WORD_BYTES)
        if (((const struct hs_record *)at)->kind == kind) return at;
    return NULL;
}

#define EACH(type, name, kind) for (const type *(name) = NULL; ((name) = next_record(name, kind));)

static void allocate(uintptr_t site, uintptr_t address, uint64_t bytes, uint64_t now_ns) {
    hs_recorder_advance(&recorder, now_ns);
    recorder.store.header->allocated_bytes = recorder.allocated_bytes += bytes;
    add_sample(&recorder, site,
               (struct hs_sample){.address = address,
                                  .size_bytes = bytes,
                                  .count = 1,
                                  .interval = HS_INTERVAL_EXACT,
                                  .born = {now_ns, 1}});
}

static void release(uintptr_t address, uint64_t now_ns) {
    free_sample(&recorder, address, (struct hs_moment){now_ns, 2});
}

static double live_at_checkpoint(uintptr_t number, uint64_t ns) {
    const struct hs_site *site = site_record(&recorder, number);
    if (ns > site->changed_ns) return site->live.bytes;
    EACH (struct hs_history, history, HS_KIND_HISTORY)
        if (hs_store_at(&recorder.store, history->site) == site &&
            ns >> history->shift < HS_HISTORY_POINTS)
            return history->live_bytes[ns >> history->shift];
    return 0;
}

START_TEST(histories_hold_what_was_live_at_each_checkpoint) {
    enum { SITES = 12, EVENTS = 400 };
    static struct {
        uint64_t ns;
        double live[SITES];
    } events[EVENTS + 1];
    uint64_t state = (uint64_t)_i;
    open_recorder(&recorder, 64 << 20);
    for (int i = 1; i <= EVENTS; i++) {
        events[i] = events[i - 1];
        events[i].ns +=
            1 + hs_random(&state) % (events[i].ns / (i % 50 ? 30 : 1) + HS_MILLISECOND_NS);
        uintptr_t site =
            hs_random(&state) % (1 + hs_random(&state) % SITES); // some are seldom used
        bool was_live = events[i].live[site] > 0;
        events[i].live[site] = was_live ? 0 : i;
        if (was_live)
            release(16 * (site + 1), events[i].ns);
        else
            allocate(site, 16 * (site + 1), (uint64_t)i, events[i].ns);
        for (uint64_t ns = 0, before = 0; ns <= events[i].ns;
             ns += UINT64_C(1) << hs_history_shift(events[i].ns)) {
            while (events[before + 1].ns < ns) before++;
            for (uintptr_t other = 0; other < SITES; other++)
                if (live_at_checkpoint(other, ns) != events[before].live[other])
                    ck_abort_msg("site %d is wrong after event %d", (int)other, i);
        }
    }
}
END_TEST

START_TEST(size_classes_and_objects_follow_their_blocks) {
    open_recorder(&recorder, 64 << 20);
    allocate(0, 16, 64, 1000);
    allocate(0, 32, 65, 2000);
    allocate(0, 48, 33, 3000);
    release(16, 1000 + 99999);
    release(48, 3000 + HS_SECOND_NS);
    allocate(1, 64, 7, 2 * HS_SECOND_NS);
    const struct hs_size_class *first = next_record(NULL, HS_KIND_SIZE_CLASS),
                               *second = next_record(first, HS_KIND_SIZE_CLASS);
    ck_assert(first->size_class == 6 && first->total.bytes == 97 && first->freed_bytes[0] == 64 &&
              first->freed_bytes[5] == 33);
    ck_assert(first->longest_life_ns == HS_SECOND_NS && second->longest_life_ns == 0);
    ck_assert(second->size_class == 7 && second->total.count == 1 && second->site == first->site);
    uint64_t records = 0, bytes = 0, births_ns = 0;
    EACH (struct hs_sample_record, object, HS_KIND_SAMPLE) {
        records++;
        bytes += object->site ? object->size_bytes : 0;
        births_ns += object->site ? object->born_ns : 0;
    }
    ck_assert(records == 3 && bytes == 65 + 7 && births_ns == 2000 + 2 * HS_SECOND_NS);
}
END_TEST

START_TEST(the_timeline_halves_and_keeps_its_highs) {
    enum { STEPS = 50000, SPIKE = 1 << 30 };
    open_recorder(&recorder, 64 << 20);
    for (uintptr_t i = 1; i <= STEPS; i++) {
        if (i == 777)
            allocate(1, 8, SPIKE, i * HS_MILLISECOND_NS), release(8, i * HS_MILLISECOND_NS);
        allocate(0, 16 * i, 100, i * HS_MILLISECOND_NS);
    }
    const struct hs_timeline *timeline = next_record(NULL, HS_KIND_TIMELINE);
    ck_assert_uint_ge(timeline->count, HS_TIMELINE_POINTS / 2);
    uint64_t previous_ns = 0, spikes = 0;
    for (const struct hs_point *point = timeline->points;
         point < timeline->points + timeline->count; point++) {
        ck_assert(point->ns > previous_ns &&
                  point->ns - previous_ns < STEPS * HS_MILLISECOND_NS / 100);
        ck_assert_double_eq(point->live_bytes * HS_MILLISECOND_NS, 100 * (double)point->ns);
        ck_assert_uint_gt(point->resident_bytes, 0);
        spikes += point->highest_bytes > SPIKE;
        previous_ns = point->ns;
    }
    ck_assert_uint_eq(spikes, 1);
}
END_TEST

// Each idle stretch follows another number of points, so that some fall inside a pair.
START_TEST(merging_points_keeps_each_level_stretch) {
    enum { STRETCHES = 8, IDLE_MS = 1000000 };
    open_recorder(&recorder, 64 << 20);
    uint64_t ms = 0, idle_from_ms[STRETCHES];
    for (int i = 0; i < STRETCHES; i++) {
        for (int step = 0; step < 300 + i; step++)
            ms += 100, allocate(0, 16 * ms, 100, ms * HS_MILLISECOND_NS);
        idle_from_ms[i] = ms;
        ms += IDLE_MS;
    }
    const struct hs_timeline *timeline = next_record(NULL, HS_KIND_TIMELINE);
    int found = 0;
    for (uint32_t i = 0; i < timeline->count; i++)
        found += timeline->points[i].ns == idle_from_ms[found] * HS_MILLISECOND_NS;
    ck_assert_int_eq(found, STRETCHES - 1); // the header has the last
    ck_assert_uint_ge(timeline->count, HS_TIMELINE_POINTS / 2);
}
END_TEST

START_TEST(close_points_read_the_resident_size_seldom_unless_the_heap_grows) {
    open_recorder(&recorder, 64 << 20);
    for (uintptr_t i = 1; i <= 1000; i++) allocate(0, 16 * i, 100, i * HS_MILLISECOND_NS);
    const struct hs_timeline *timeline = next_record(NULL, HS_KIND_TIMELINE);
    uint64_t readings = 0, read_ns = 0;
    for (uint32_t i = 0; i < timeline->count; i++) {
        ck_assert_uint_lt(timeline->points[i].ns - read_ns, 150 * HS_MILLISECOND_NS);
        if (timeline->points[i].resident_bytes) readings++, read_ns = timeline->points[i].ns;
    }
    ck_assert_uint_gt(timeline->count, 100);
    ck_assert_uint_le(readings, 12);
    for (uintptr_t i = 1001; i <= 1040; i++) allocate(0, 16 * i, 1 << 20, i * HS_MILLISECOND_NS);
    timeline = next_record(NULL, HS_KIND_TIMELINE);
    for (uint32_t i = timeline->count - 3; i < timeline->count; i++)
        ck_assert_uint_gt(timeline->points[i].resident_bytes, 0);
}
END_TEST

START_TEST(marks_from_the_host_and_from_outside_close_epochs) {
    open_recorder(&recorder, 64 << 20);
    struct hs_header *header = recorder.store.header;
    allocate(0, 16, 100, 1000);
    hs_recorder_mark(&recorder, "inside");
    header->marks[0] = (struct hs_epoch_end){.ns = 1500, .name = "outside"};
    header->marks_posted = 1;
    allocate(0, 32, 100, 2000);
    const struct hs_epoch *first = next_record(NULL, HS_KIND_EPOCH),
                          *second = next_record(first, HS_KIND_EPOCH);
    ck_assert(first->mark == 0 && first->end.ns == 1000 && first->end.live_bytes == 100 &&
              first->end.allocated_bytes == 100);
    ck_assert_str_eq(second->end.name, "outside");
    ck_assert(second->mark == 1 && header->marks_taken == 1 && !next_record(second, HS_KIND_EPOCH));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, merging_points_keeps_each_level_stretch);
    tcase_add_test(tests, close_points_read_the_resident_size_seldom_unless_the_heap_grows);
    tcase_add_loop_test(tests, histories_hold_what_was_live_at_each_checkpoint, 0, 5);
    tcase_add_test(tests, size_classes_and_objects_follow_their_blocks);
    tcase_add_test(tests, the_timeline_halves_and_keeps_its_highs);
    tcase_add_test(tests, marks_from_the_host_and_from_outside_close_epochs);
}
