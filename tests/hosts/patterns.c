// patterns NAME: acts out a pattern, and prints each site with its total and live bytes.
// patterns: lists the names.
#include "tests/hosts/patterns.h"

#include "tests/hosts/host.h"

#include <pthread.h>
#include <time.h>

#define DEFINE_SITE(number)                         \
    SITE static void *site_##number(size_t bytes) { \
        return malloc(bytes);                       \
    }
DEFINE_SITE(0)
DEFINE_SITE(1)
DEFINE_SITE(2)
DEFINE_SITE(3)
static void *(*const sites[PATTERN_SITES])(size_t) = {site_0, site_1, site_2, site_3};

static long total_bytes[PATTERN_SITES], live_bytes[PATTERN_SITES];

static long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

SITE static void allocate(const struct stream *stream) {
    void *block = sites[stream->site](stream->bytes);
    total_bytes[stream->site] += stream->bytes;
    if (stream->is_kept) {
        keep(block);
        live_bytes[stream->site] += stream->bytes;
    } else {
        free(block);
    }
}

static void *run_rounds(void *argument) {
    const struct phase *phase = argument;
    long due_ns = now_ns();
    for (int round = 0; round < phase->rounds; round++) {
        for (due_ns += phase->round_ns; now_ns() < due_ns;) continue;
        for (int i = 0; i < 2; i++)
            if (is_due(&phase->streams[i], round)) allocate(&phase->streams[i]);
    }
    return NULL;
}

static void run_phase(const struct phase *phase) {
    if (!phase->threads) run_rounds((void *)phase);
    for (int i = 0; i < phase->threads; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, run_rounds, (void *)phase) == 0);
        REQUIRE(pthread_join(thread, NULL) == 0);
    }
}

int main(int argc, char **argv) {
    for (const struct pattern *pattern = patterns; pattern < patterns + PATTERNS; pattern++) {
        if (argc < 2) puts(pattern->name);
        if (argc < 2 || strcmp(argv[1], pattern->name) != 0) continue;
        for (int i = 0; i < PATTERN_SITES; i++) run_phase(&pattern->phases[i]);
        for (int i = 0; i < PATTERN_SITES && total_bytes[i]; i++)
            printf("site_%d %ld %ld\n", i, total_bytes[i], live_bytes[i]);
        return 0;
    }
    REQUIRE(argc < 2);
    return 0;
}
