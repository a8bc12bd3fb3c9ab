// The walker of glibc's heap, against hosts that write down what they hold. HEAP_HOST may give
// another command that starts the host, and HEAP_GLIBC the version that it then runs on.
#include "report/heap/glibc.h"
#include "report/trace/freeze.h"
#include "tests/heap/truth.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NO_TCACHE "glibc.malloc.tcache_count=0"

struct row {
    const char *words;
    const char *tunables;
    const char *refusal;
};

static const struct row sound[] = {
    {.words = ""},
    {.words = "mapped"},
    {.words = "churn threads heaps"},
    {.words = "churn threads trim fork"},
    {.words = "churn threads fork", "glibc.malloc.arena_max=1"},
    {.words = "mapped sbrk churn threads", NO_TCACHE},
    {.words = "gaps", "glibc.malloc.arena_max=1"},
    {.words = "sbrk hole mapped churn"},
    {.words = "blocked churn threads"},
    {.words = "mapped churn", "glibc.malloc.perturb=165:glibc.malloc.top_pad=1"},
    {.words = "churn threads", "glibc.malloc.tcache_count=100:glibc.malloc.mxfast=0"},
    {.words = "churn threads", "glibc.malloc.tcache_max=200:glibc.malloc.mxfast=160"},
    {.words = "churn threads fork", "glibc.malloc.tcache_max=1000000"},
    {.words = "churn threads", "glibc.malloc.mmap_threshold=1"},
    {.words = "mapped churn threads heaps", "glibc.malloc.hugetlb=1"},
    {.words = "mapped churn threads heaps huge", "glibc.malloc.hugetlb=2"},
    {.words = "churn threads", "glibc.malloc.tcache_max=0"},
};

static const struct row corrupt[] = {
    {"damage overflow", NULL, "has an impossible size"},
    {"damage wild", NULL, "the link of a tcache"},
    {"damage twice", NULL, "twice, as after a double free"},
    {"damage fast wild", NULL, "the link of a fast bin"},
    {"damage fast twice", NULL, "twice, as after a double free"},
    {"damage bin wild", "glibc.malloc.mmap_max=0", "does not lead back"},
    {"damage header", NULL, "count 1 mapped blocks"},
    {"mapped twin", NULL, "have a header"}, // either of two could be the program's own
};

static struct truth truth;
static struct heap heap;

static const char *version(void) {
    return getenv("HEAP_GLIBC") ? getenv("HEAP_GLIBC") : gnu_get_libc_version();
}

// The host ends with this process, which holds the other end of its input.
static char *walk_host(const struct row *row, int seed) {
    int input[2];
    ck_assert(pipe2(input, O_CLOEXEC) == 0 && dup2(input[0], STDIN_FILENO) == STDIN_FILENO);
    const char *host =
        getenv("HEAP_HOST") ? getenv("HEAP_HOST") : BUILD_DIR "/tests/heap/host_heap";

    FILE *output = popen(formatted("GLIBC_TUNABLES=%s exec %s %d %s", // NOLINT(cert-env33-c)
                                   row->tunables ? row->tunables : "", host, seed, row->words),
                         "r");
    ck_assert_msg(output && fread(&truth, sizeof truth, 1, output) == 1, "the host failed");
    static struct image image;
    static loaded_modules modules;
    ck_assert(freeze_process(&(struct freeze_request){.pid = truth.pid}, &image));
    modules = modules_find(&image);
    char *refusal = glibc_walk(&image, &modules, &heap);
    image_free(&image);
    return refusal;
}

static bool is_owned(uint64_t address) {
    for (size_t i = 0; i < heap.owned.count; i++)
        if (address >= heap.owned.items[i].start && address < heap.owned.items[i].end) return true;
    return false;
}

static int compare_held(const void *a, const void *b) {
    return COMPARE(((const struct held *)a)->start, ((const struct held *)b)->start);
}

static void assert_same_blocks(void) {
    qsort(truth.blocks, truth.count, sizeof *truth.blocks, compare_held);
    for (size_t i = 0; i < heap.blocks.count && i < truth.count; i++) {
        struct block block = heap.blocks.items[i];
        struct held held = truth.blocks[i];
        if (held.start != block.start || held.usable_bytes != block.bytes || !is_owned(block.start))
            ck_abort_msg("found %" PRIu64 " bytes at %" PRIx64 ", not %" PRIu64 " at %" PRIx64,
                         block.bytes, block.start, held.usable_bytes, held.start);
    }
    ck_assert_uint_eq(heap.blocks.count, truth.count);
}

START_TEST(finds_exactly_the_blocks_held) {
    const struct row *row = &sound[_i];
    const char *seed = getenv("HEAP_SEED");
    char *refusal = walk_host(row, _i + (seed ? (int)strtol(seed, NULL, 10) : 0));
    ck_assert_msg(!refusal, "%s", refusal);
    assert_same_blocks();
    ck_assert_str_eq(heap.allocator, formatted("glibc %s", version()));
    ck_assert_uint_eq(heap.notices.count, 0);
    ck_assert(!is_owned(truth.own_memory));
    ck_assert_uint_ge(heap.free_bytes, truth.free_bytes);
    if (row->tunables && !strcmp(row->tunables, NO_TCACHE))
        ck_assert_uint_eq(heap.free_bytes, truth.free_bytes);
}
END_TEST

START_TEST(refuses_a_corrupt_heap_and_says_where) {
    char *refusal = walk_host(&corrupt[_i], 0);
    ck_assert_msg(refusal, "it was walked");
    assert_contains(refusal, corrupt[_i].refusal);
    if (truth.damaged && !strstr(corrupt[_i].words, "bin"))
        assert_contains(refusal, formatted("at 0x%" PRIx64 " ", truth.damaged));
    assert_lacks(refusal, "5353"); // what the host wrote
}
END_TEST

static char *name_of(const struct row *row) {
    return formatted("%s (%s)", row->words, row->tunables ? row->tunables : "untuned");
}

void add_tests(TCase *tests) {
    add_rows(tests, finds_exactly_the_blocks_held, COUNT_OF(sound), name_of(&sound[_i]));
    for (int i = 0; i < (int)COUNT_OF(corrupt); i++)
        if (!strstr(corrupt[i].words, "fast") || strverscmp(version(), "2.43") < 0)
            add_row(tests, refuses_a_corrupt_heap_and_says_where, i, corrupt[i].words);
}
