// Scenarios of control, snapshots and pools.
#include "tests/api/host.h"

#include <unistd.h>

static int never(void *context, const struct heapsieve_sample *sample, void *data) {
    (void)context, (void)sample, (void)data;
    abort();
}

static void absent(void) {
    struct heapsieve_stats stats = {.samples = 1};
    REQUIRE(!dlerror());
    errno = EDOM;
    REQUIRE(heapsieve_start() == -ENOSYS && heapsieve_mark("a") == -ENOSYS);
    REQUIRE(heapsieve_read_stats(&stats) == -ENOSYS && !stats.samples);
    REQUIRE(heapsieve_add_listener(&(struct heapsieve_listener){0}) == -ENOSYS);
    REQUIRE(heapsieve_walk(0, never, NULL) == -ENOSYS && heapsieve_snapshot("a") == -ENOSYS);
    char *chunk = heapsieve_pool_chunk(malloc, 64), *next = chunk;
    heapsieve_pool_allocated(next++, 1);
    heapsieve_pool_freed(chunk);
    heapsieve_pool_cleared(chunk, 64);
    REQUIRE(next == chunk + 1 && errno == EDOM);
    free(chunk);
}

static void control(void) {
    churn(10000, 1000);
    REQUIRE(heapsieve_set_interval((UINT64_C(1) << 30) + 1) == -EINVAL);
    REQUIRE(heapsieve_mark(NULL) == -EINVAL && heapsieve_read_stats(NULL) == -EINVAL);
    REQUIRE(stats_now().interval == HEAPSIEVE_AUTO && !heapsieve_set_interval(HEAPSIEVE_EXACT));
    struct heapsieve_stats before = stats_now();
    void *block = malloc(7);
    REQUIRE(!heapsieve_stop() && !stats_now().is_sampling);
    churn(10, 1);
    REQUIRE(stats_now().samples == before.samples + 1);
    REQUIRE(stats_now().live_bytes == before.live_bytes + 7);
    free(block);
    REQUIRE(stats_now().live_bytes == before.live_bytes && !heapsieve_start());
    churn(3, 1);
    REQUIRE(stats_now().samples == before.samples + 4);
    REQUIRE(stats_now().allocated_bytes == before.allocated_bytes + 20);
    int marks = 0;
    while (!heapsieve_mark("again")) marks++;
    REQUIRE(marks == 4096 && heapsieve_mark("again") == -ENOSPC);
}

static void versions(void) {
    struct {
        struct heapsieve_listener known;
        uint64_t newer;
    } listener = {.newer = 1};
    REQUIRE(heapsieve_found_->add_listener(&listener.known, sizeof listener) == -ENOTSUP);
    listener.newer = 0;
    for (int i = 0; i < 16; i++)
        REQUIRE(heapsieve_found_->add_listener(&listener.known, sizeof listener) > 0);
    REQUIRE(heapsieve_add_listener(&listener.known) == -ENOSPC);
    churn(1, 1);
    struct heapsieve_stats older = {.live_bytes = 77};
    REQUIRE(!heapsieve_found_->read_stats(&older, sizeof older.allocated_bytes));
    REQUIRE(older.allocated_bytes && older.live_bytes == 77);
    static struct heapsieve_functions_ older_library;
    older_library = *heapsieve_found_;
    older_library.struct_bytes = offsetof(struct heapsieve_functions_, mark);
    heapsieve_found_ = &older_library;
    REQUIRE(!heapsieve_set_interval(1) && heapsieve_mark("a") == -ENOSYS);
}

SITE static void before_snapshot(void) {
    keep(malloc(1234));
}

SITE static void after_snapshot(void) {
    keep(malloc(4321));
}

static void snapshots(void) {
    before_snapshot();
    REQUIRE(!heapsieve_mark("first-epoch") && !heapsieve_snapshot("copy.heap"));
    after_snapshot();
    REQUIRE(!symlink("nowhere", "link.heap"));
    errno = EDOM;
    REQUIRE(heapsieve_snapshot("copy.heap") == -EEXIST);
    REQUIRE(heapsieve_snapshot("link.heap") == -EEXIST);
    REQUIRE(heapsieve_snapshot("no/such.heap") == -ENOENT && errno == EDOM);
}

enum { OBJECTS = 10000, OBJECT_BYTES = 100 };

SITE static void fill_pool(char *chunk) {
    for (size_t i = 0; i < OBJECTS; i++)
        heapsieve_pool_allocated(chunk + i * OBJECT_BYTES, OBJECT_BYTES);
}

static void pools(void) {
    char *chunk = heapsieve_pool_chunk(malloc, OBJECTS * OBJECT_BYTES);
    fill_pool(chunk);
    heapsieve_pool_freed(chunk);
    heapsieve_pool_freed(chunk);
    heapsieve_pool_cleared(chunk + 10 * OBJECT_BYTES, 20 * OBJECT_BYTES);
}

static void overlap(void) {
    char *chunk = malloc(OBJECTS * OBJECT_BYTES);
    fill_pool(chunk);
    uint64_t live_bytes = stats_now().live_bytes;
    heapsieve_pool_cleared(chunk, OBJECTS * OBJECT_BYTES);
    REQUIRE(stats_now().live_bytes == live_bytes - OBJECTS * OBJECT_BYTES);
    free(chunk);
    REQUIRE(stats_now().live_bytes == live_bytes - 2 * OBJECTS * OBJECT_BYTES);
}

static void inner_overlap(void) {
    char *chunk = malloc(OBJECTS * OBJECT_BYTES + 16);
    fill_pool(chunk + 16);
    keep(chunk);
}

#define NAMED(name) \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        scenario *run;
    } all[] = {NAMED(absent),   NAMED(control),  NAMED(versions),       NAMED(snapshots),
               NAMED(pools),    NAMED(overlap),  NAMED(inner_overlap),  NAMED(fates),
               NAMED(thinning), NAMED(deferred), NAMED(busy_callbacks), NAMED(in_flight),
               NAMED(forks),    NAMED(observer), NAMED(sequence),       NAMED(inspectors),
               NAMED(races)};
    for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++)
        if (strcmp(argv[1], all[i].name) == 0) return all[i].run(), 0;
    return 2;
}
