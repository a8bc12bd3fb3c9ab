// Does the work that its argument names while another thread is suspended with the library's lock.
// That thread is resumed only once the work is done.
#include "preload/heapsieve.h"
#include "tests/hosts/modes.h"
#include "tests/stalls/counts.h"
#include "tests/stalls/suspend.h"

static void *blocks[FLOOD];

static void suspend_inside(void) {
    suspend();
    REQUIRE(suspension.was_caught);
}

SITE static void made_before(int count) {
    for (int i = 0; i < count; i++) blocks[i] = malloc(SMALL_BYTES);
}

SITE static void kept_meanwhile(int count) {
    for (int i = 0; i < count; i++) keep(malloc(SMALL_BYTES));
}

// These blocks have one address, which a kept one takes next, so their order matters.
SITE static void freed_meanwhile(int count) {
    for (int i = 0; i < count; i++) free(malloc(SMALL_BYTES));
}

SITE static void resized_meanwhile(int count) {
    for (int i = 0; i < count; i++) blocks[i] = realloc(blocks[i], RESIZED_BYTES);
}

static void free_blocks(int first, int end) {
    for (int i = first; i < end; i++) free(blocks[i]);
}

static void allocates(void) {
    made_before(2 * FEW);
    suspend_inside();
    free_blocks(FEW, 2 * FEW);
    freed_meanwhile(FEW);
    kept_meanwhile(FEW);
    REQUIRE(!realloc(blocks[0], PTRDIFF_MAX));
    resized_meanwhile(FEW / 2);
    resume();
    free_blocks(0, FEW / 4);
}

static void floods(void) {
    made_before(FLOOD);
    suspend_inside();
    freed_meanwhile(FLOOD);
    free_blocks(0, FLOOD);
    resume();
}

static pthread_barrier_t turn;

static void *early_thread(void *unused) {
    marked();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    return marking_thread(unused);
}

// Half of the threads start before, and half meanwhile. All end meanwhile.
static void threads(void) {
    pthread_t all[THREADS];
    REQUIRE(pthread_barrier_init(&turn, NULL, THREADS / 2 + 1) == 0);
    for (int i = 0; i < THREADS / 2; i++) all[i] = start_thread(early_thread, NULL, 0);
    pthread_barrier_wait(&turn);
    suspend_inside();
    pthread_barrier_wait(&turn);
    for (int i = THREADS / 2; i < THREADS; i++) all[i] = start_thread(marking_thread, NULL, 0);
    for (int i = 0; i < THREADS; i++) join(all[i]);
    resume();
}

static char *map(size_t bytes) {
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED);
    return start;
}

SITE static char *mapped_before(void) {
    return map(MAPPING_BYTES);
}

SITE static void mapped_meanwhile(void) {
    char *start = map(3 * MAPPING_BYTES);
    REQUIRE(munmap(start + MAPPING_BYTES, MAPPING_BYTES) == 0);
}

static void maps(void) {
    char *start = mapped_before();
    suspend_inside();
    REQUIRE(munmap(start, MAPPING_BYTES) == 0);
    mapped_meanwhile();
    resume();
}

static char pool[FEW][SMALL_BYTES];

SITE static void pooled(int first, int end) {
    for (int i = first; i < end; i++) heapsieve_pool_allocated(pool[i], SMALL_BYTES);
}

// Leaves the last quarter, and the first once more.
static void pools(void) {
    pooled(0, FEW / 2);
    suspend_inside();
    pooled(FEW / 2, FEW);
    for (int i = 0; i < FEW / 4; i++) heapsieve_pool_freed(pool[i]);
    heapsieve_pool_cleared(pool[FEW / 4], sizeof pool / 2);
    pooled(0, FEW / 4);
    resume();
}

static void marks(void) {
    char name[] = "first";
    REQUIRE(heapsieve_mark("before") == 0);
    suspend_inside();
    kept_meanwhile(FEW);
    REQUIRE(heapsieve_mark(name) == 0);
    memset(name, 'x', strlen(name));
    kept_meanwhile(2 * FEW);
    REQUIRE(heapsieve_mark("second") == 0);
    resume();
}

static void unloads(void) {
    suspend_inside();
    call_twins("twin_left", "twin_right", 4, marked);
    resume();
}

static _Atomic long samples, releases;

static void *on_sample(void *context, const struct heapsieve_sample *sample) {
    (void)context;
    if (sample->bytes != SMALL_BYTES) return NULL;
    samples++;
    return sample->address;
}

static void on_release(void *context, const struct heapsieve_sample *sample, void *data,
                       int reason) {
    (void)context;
    if (sample->bytes != SMALL_BYTES) return;
    REQUIRE(data == sample->address && reason == HEAPSIEVE_FREED);
    releases++;
}

static void listens(void) {
    struct heapsieve_listener listener = {.on_sample = on_sample, .on_release = on_release};
    struct heapsieve_stats stats;
    REQUIRE(heapsieve_add_listener(&listener) > 0);
    made_before(FEW);
    suspend_inside();
    REQUIRE(heapsieve_read_stats(&stats) == 0 && stats.live_bytes >= FEW * SMALL_BYTES);
    free_blocks(0, FEW);
    freed_meanwhile(FEW);
    made_before(FEW);
    resume();
    free_blocks(0, FEW);
    REQUIRE(samples == 3 * FEW && releases == 3 * FEW);
}

static void exits(void) {
    made_before(FEW);
    suspend_inside();
    kept_meanwhile(FEW);
}

static void lingers(void) {
    suspend_inside();
    kept_meanwhile(FEW);
    usleep(100000);
    resume();
}

// Prints how many blocks it made meanwhile. While the disk is busy the header may lag, and it is
// the next block that has the library try again.
static void is_killed(void) {
    made_before(FEW);
    suspend_inside();
    kept_meanwhile(FEW);
    unsigned made = FEW;
    for (; made < 2 * FEW && suspension.profile.header->deferred_records < made; made++) {
        usleep(5000);
        kept_meanwhile(1);
    }
    char text[16];
    REQUIRE(write(STDOUT_FILENO, text, snprintf(text, sizeof text, "%u\n", made)) > 0);
    raise(SIGKILL);
}

MAIN_OF_MODES(MODE(allocates), MODE(floods), MODE(threads), MODE(maps), MODE(pools), MODE(marks),
              MODE(unloads), MODE(listens), MODE(exits), MODE(lingers), MODE(is_killed))
