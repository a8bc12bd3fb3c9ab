// The analysis of heaps that are made up in memory.
#include "report/scan/analysis.h"
#include "report/scan/graph/holders.h"
#include "report/scan/graph/paths.h"
#include "tests/hosts/scan_graph.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <sys/param.h>

#define BASE UINT64_C(0x10000000)
enum { PAGE = 4096, MEMORY_BYTES = 64 << 20, ROOT_BYTES = 64, HEAP_START = 16 * PAGE + 16 };

static uint64_t memory[MEMORY_BYTES / 8], next_address;
static struct address_range unreadable, untouched;
static struct heap heap;
static struct roots roots;
static VECTOR(struct scanned_sample) samples;
static struct findings found;
static struct model model;

static size_t read_memory(void *data, uint64_t address, void *bytes, size_t count) {
    (void)data;
    if (address < untouched.end && address + count > untouched.start) ck_abort_msg("read zeros");
    if (address < unreadable.end)
        count = address < unreadable.start ? MIN(count, unreadable.start - address) : 0;
    memcpy(bytes, (char *)memory + (address - BASE), count);
    return count;
}

static struct address_range next_data(void *data, struct address_range within) {
    (void)data;
    if (within.start < untouched.start)
        return (struct address_range){within.start, MIN(within.end, untouched.start)};
    return (struct address_range){MIN(MAX(within.start, untouched.end), within.end), within.end};
}

static void start(void) {
    if (next_address) memset(memory, 0, next_address - BASE);
    heap = (struct heap){.has_every_block = true,
                         .blocks = {heap.blocks.items, 0, heap.blocks.capacity}};
    roots.list.count = roots.ranges.count = roots.words.count = samples.count = 0;
    next_address = BASE + HEAP_START;
}

static uint64_t block(uint64_t bytes) {
    uint64_t address = next_address;
    PUSH(heap.blocks, (struct block){address, bytes});
    next_address += (bytes + 8 + 15) / 16 * 16;
    return address;
}

static uint64_t root_at(const char *name, enum root_kind kind, uint64_t address) {
    uint32_t number = (uint32_t)roots.list.count;
    PUSH(roots.list, (struct root){name, NULL, kind, address, false});
    PUSH(roots.ranges, (struct root_range){{address, address + ROOT_BYTES}, number});
    return address;
}

static uint64_t root(const char *name, enum root_kind kind) {
    return root_at(name, kind, BASE + roots.list.count * ROOT_BYTES);
}

static uint64_t point(uint64_t from, uint64_t to) {
    return memory[(from - BASE) / 8] = to;
}

static uint64_t sample(uint64_t address, uint64_t bytes, double count, uint32_t site) {
    PUSH(samples, (struct scanned_sample){address, bytes, count, site, false});
    return address;
}

static void analyse(void) {
    const struct image image = {.source = {.read = read_memory, .next_data = next_data}};
    const struct scan_input input = {&image, &heap, &roots, NULL, samples.items, samples.count};
    findings_free(&found);
    ck_assert_ptr_null(analyse_heap(&input, &found));
}

static uint64_t retained_by(const char *name) {
    for (size_t i = 0; i < found.roots.count; i++)
        if (strcmp(found.roots.items[i].name, name) == 0)
            return found.roots.items[i].retained.bytes;
    return 0;
}

static const char *const root_names[ROOTS] = {"a", "b", "c", "d", "e", "f", "g", "h"};

static void lay_out_model(void) {
    static uint64_t addresses[MOST_BLOCKS + ROOTS];
    start();
    for (int i = 0; i < model.count; i++) {
        if (draw(&model, model.count) < 2) next_address += 1100000; // another cluster
        addresses[i] = block((uint64_t)model.sizes[i]);
    }
    for (int i = 0; i < ROOTS; i++) addresses[model.count + i] = root(root_names[i], i % 4);
    for (int node = 0; node < model.count + ROOTS; node++)
        for (int i = 0; i < SLOTS; i++) {
            int target = model.targets[node][i], other = draw(&model, model.count);
            point(addresses[node] + 8 * (uint64_t)word_of_slot(&model, node, i),
                  target == NOTHING ? addresses[other] + (uint64_t)model.sizes[other]
                                    : addresses[target] + (uint64_t)model.offsets[node][i]);
        }
}

START_TEST(retained_sizes_equal_a_brute_force_count) {
    for (int seed = 0; seed < (_i ? 12 : 400); seed++) {
        make_model(&model, seed, _i ? MOST_BLOCKS : 200);
        lay_out_model();
        analyse();
        long reachable = reach_without(&model, NOTHING), shared = reachable, all = 0;
        for (int i = 0; i < model.count; i++) all += model.sizes[i];
        ck_assert_int_eq(found.states[REACHABLE].bytes, reachable);
        ck_assert_int_eq(findings_lost(&found).bytes, all - reachable);
        for (int i = 0; i < ROOTS; i++) {
            long retained = reachable - reach_without(&model, model.count + i);
            ck_assert_int_eq(retained_by(root_names[i]), retained);
            shared -= retained;
        }
        for (size_t i = 0; i < found.roots.count; i++)
            if (found.roots.items[i].kind == ROOT_SHARED)
                shared -= (long)found.roots.items[i].retained.bytes;
        ck_assert_int_eq(shared, 0);
        ck_assert_int_le(found.holders.count, MAX_HOLDERS);
        for (size_t i = 0; i < found.classes.count; i++)
            all -= (long)found.classes.items[i].all.bytes;
        ck_assert_int_eq(all, 0);
    }
}
END_TEST

// No two blocks are alike, so each is a holder of its own.
START_TEST(each_holder_retains_what_would_be_lost_without_it) {
    for (int seed = 0; seed < 1500; seed++) {
        make_model(&model, seed, 14);
        for (int i = 0; i < model.count; i++) model.sizes[i] = 24 + 8 * i;
        memset(model.offsets, 0, sizeof *model.offsets * (size_t)(model.count + ROOTS));
        for (int i = 1 + seed % 3; i < ROOTS; i++)
            memset(model.targets[model.count + i], NOTHING, sizeof *model.targets);
        lay_out_model();
        analyse();
        long reachable = reach_without(&model, NOTHING);
        bool is_right = found.holders.count == found.states[REACHABLE].count;
        for (size_t i = 0; i < found.holders.count; i++) {
            const struct holder *holder = &found.holders.items[i];
            long rest = reach_without(&model, (int)(holder->size_bytes - 24) / 8);
            is_right &= (long)holder->retained_bytes == reachable - rest;
            is_right &= holder->parent == NONE || holder->parent < i;
        }
        ck_assert_msg(is_right, "seed %d", seed);
    }
}
END_TEST

START_TEST(loss_is_direct_indirect_or_suppressed) {
    start();
    uint64_t leaf = block(24), owner = block(40), ring = block(56), self = block(72);
    point(owner, leaf + 23);
    point(point(ring, block(56)), ring);
    point(self, self);
    point(sample(block(88), 88, 1, 0), block(104));
    samples.items[0].is_suppressed = true;
    PUSH(roots.words, (struct root_word){block(0), 0});
    root("main", ROOT_STACK);
    analyse();
    ck_assert_int_eq(found.states[LOST_DIRECTLY].bytes, 40 + 56 + 72);
    ck_assert_int_eq(found.states[LOST_INDIRECTLY].bytes, 24 + 56);
    ck_assert_int_eq(found.states[SUPPRESSED].bytes, 88 + 104);
    ck_assert_int_eq(found.states[REACHABLE].count, 1);
}
END_TEST

START_TEST(an_empty_heap_has_no_findings) {
    start();
    analyse();
    ck_assert_int_eq(found.roots.count + found.classes.count + found.holders.count, 0);
}
END_TEST

START_TEST(a_shared_structure_is_named_and_has_a_path) {
    start();
    uint64_t table = block(1000);
    point(root("main", ROOT_STACK), table);
    point(root("sessions", ROOT_GLOBAL) + 16, table);
    uint64_t last = point(point(point(table + 80, block(40)) + 8, block(40)) + 8, block(40));
    point(last + 24, sample(block(56), 50, 10, 7));
    sample(block(56), 50, 4, 7);
    analyse();
    ck_assert_int_eq(retained_by("sessions, shared with main"), 1000 + 3 * 40 + 56);
    ck_assert_int_eq(found.holders.count, 3);
    ck_assert_int_eq(found.holders.items[1].own.count, 3);
    ck_assert_int_eq(found.holders.items[2].site, 7);
    const struct found_site *site = found.sites.items;
    ck_assert_double_eq(site->states[LOST_DIRECTLY].bytes, 200);
    ck_assert_int_eq(site->seen_lost_bytes, 50);
    ck_assert_double_eq(site->held_by.items[0].bytes, 500);
    ck_assert_str_eq(found.roots.items[site->path_root].name, "sessions");
    const struct path_step path[] = {{NULL, 1000, 16, 1}, {NULL, 40, 80, 3}, {NULL, 56, 24, 1}};
    ck_assert_int_eq(site->path.count, 3);
    ck_assert_mem_eq(site->path.items, path, sizeof path);
}
END_TEST

START_TEST(what_is_shared_is_split_by_its_first_root) {
    start();
    uint64_t stack = root("main", ROOT_STACK), tasks = root("tasks", ROOT_GLOBAL);
    point(stack, point(tasks, block(1000)));
    point(tasks + 8, block(24));
    point(stack + 8, point(root("cache", ROOT_TLS), block(500)));
    point(root("work", ROOT_STACK), point(tasks + 16, block(40)));
    analyse();
    ck_assert_int_eq(retained_by("tasks, shared with main and others"), 1040);
    ck_assert_int_eq(retained_by("cache, shared with main"), 500);
    ck_assert_int_eq(retained_by("tasks"), 24);
    const uint32_t roots_by_size[] = {0, 1, 0, 2};
    ck_assert_int_eq(found.holders.count, 4);
    for (size_t i = 0; i < 4; i++) ck_assert_int_eq(found.holders.items[i].root, roots_by_size[i]);
}
END_TEST

START_TEST(a_stack_in_a_block_keeps_it_and_retains_its_own) {
    start();
    uint64_t stack = block(1000), held = block(24);
    point(root_at("work", ROOT_STACK, stack + 800), held);
    point(root_at("work", ROOT_STACK, stack + 864), held);
    analyse();
    ck_assert_int_eq(retained_by("work"), 1024);
    point(root("threads", ROOT_GLOBAL), stack);
    analyse();
    ck_assert_int_eq(retained_by("work"), 24);
}
END_TEST

START_TEST(untouched_pages_are_passed_over_and_unreadable_ones_noted) {
    start();
    uint64_t big = point(root("big", ROOT_GLOBAL), block(20 * PAGE)), page = big / PAGE * PAGE;
    point(page + 5 * PAGE, block(24));
    point(page + 11 * PAGE, block(40));
    untouched = (struct address_range){page + PAGE, page + 5 * PAGE};
    analyse();
    ck_assert(!found.may_invent_leaks && found.notices.count == 0);
    unreadable = (struct address_range){page + 9 * PAGE, page + 11 * PAGE};
    analyse();
    ck_assert(found.may_invent_leaks && findings_lost(&found).count == 0);
    assert_contains(found.notices.items[0], "KiB of the blocks could not be read");
}
END_TEST

START_TEST(blocks_share_the_free_bytes_of_a_page_that_is_mostly_free) {
    start();
    heap.knows_free_memory = true;
    heap.free_bytes = 10 * PAGE;
    sample(block(24), 24, 3, 1);
    block(56);
    next_address += PAGE;
    sample(block(3000), 3000, 1, 2);
    analyse();
    ck_assert_int_eq(found.pinned_bytes, PAGE - 32 - 64);
    ck_assert_double_eq(found.sites.items[0].pinned_bytes, 3 * 2000);
    ck_assert_double_eq(found.sites.items[1].pinned_bytes, 0);
}
END_TEST

START_TEST(samples_alone_give_estimates_and_no_roots) {
    start();
    heap.has_every_block = false;
    point(root("memory", ROOT_MAPPING), sample(block(100), 100, 5, 0));
    sample(block(200), 200, 2.5, 0);
    sample(next_address, 300, 1, 1);
    analyse();
    ck_assert_int_eq(found.states[REACHABLE].count, 5);
    ck_assert_int_eq(found.states[LOST_DIRECTLY].bytes, 500);
    ck_assert(found.roots.count + found.holders.count == 0);
    ck_assert(found.sites.count == 1 && found.sites.items[0].path_root == NONE);
    assert_contains(found.notices.items[0], "300 B");
}
END_TEST

// The head and the tail of a long list both point at many blocks, which takes plain semi-NCA
// quadratic time. The list's blocks alternate, and each site lies at its far end.
START_TEST(a_long_list_folds) {
    enum { LENGTH = 200000 };
    start();
    uint64_t head = point(root("list", ROOT_GLOBAL), block(8 * LENGTH + 8)), last = head;
    for (int i = 0; i < LENGTH; i++) last = point(last, block(i % 2 ? 24 : 40));
    uint64_t tail = point(last, block(16 * LENGTH));
    for (uint64_t i = 0; i < LENGTH; i++) point(tail + 8 * i, point(head + 8 * i + 8, block(56)));
    for (uint32_t i = 0; i < 5000; i++)
        point(tail + 8 * (LENGTH + (uint64_t)i), sample(block(72), 72, 1, i));
    analyse();
    ck_assert_int_eq(found.holders.items[0].retained_bytes, found.states[REACHABLE].bytes);
    ck_assert_int_le(found.holders.count, 7);
    const struct found_site *site = &found.sites.items[4999];
    uint64_t depth = 0;
    for (size_t i = 0; i < site->path.count; i++) depth += site->path.items[i].repeats;
    ck_assert_int_eq(depth, LENGTH + 3);
    ck_assert_int_eq(site->path.count, MAX_PATH_STEPS);
    ck_assert_int_eq(site->path.items[MAX_PATH_STEPS - 1].offset_bytes, 8 * (LENGTH + 4999));
}
END_TEST

START_TEST(a_small_lost_class_is_not_crowded_out) {
    start();
    uint64_t last = root("list", ROOT_GLOBAL);
    for (uint64_t i = 0; i < 1000; i++) last = point(last, block(1000 + i));
    block(24);
    analyse();
    ck_assert_int_lt(found.classes.count, 500);
    ck_assert_int_eq(found.classes.items[found.classes.count - 1].lost.bytes, 24);
    ck_assert_int_eq(found.classes.items[found.classes.count - 1].size_bytes, 24);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, what_is_shared_is_split_by_its_first_root);
    add_rows(tests, retained_sizes_equal_a_brute_force_count, 2, _i ? "large" : "small");
    tcase_add_test(tests, each_holder_retains_what_would_be_lost_without_it);
    tcase_add_test(tests, loss_is_direct_indirect_or_suppressed);
    tcase_add_test(tests, an_empty_heap_has_no_findings);
    tcase_add_test(tests, a_shared_structure_is_named_and_has_a_path);
    tcase_add_test(tests, a_stack_in_a_block_keeps_it_and_retains_its_own);
    tcase_add_test(tests, untouched_pages_are_passed_over_and_unreadable_ones_noted);
    tcase_add_test(tests, blocks_share_the_free_bytes_of_a_page_that_is_mostly_free);
    tcase_add_test(tests, samples_alone_give_estimates_and_no_roots);
    tcase_add_test(tests, a_long_list_folds);
    tcase_add_test(tests, a_small_lost_class_is_not_crowded_out);
}
