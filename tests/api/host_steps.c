// Scenarios of observers and inspectors.
#include "tests/api/host.h"

static volatile uint64_t told_bytes, calls, resets;

static void increase(void *context, uint64_t bytes) {
    REQUIRE(!context && bytes == 1000);
    told_bytes += bytes, calls++;
}

static void decrease(void *context, uint64_t bytes) {
    REQUIRE(!context && bytes == 1000);
    told_bytes -= bytes, calls++;
}

static void reset(void *context, uint64_t live_bytes) {
    (void)context;
    told_bytes = live_bytes, resets++;
}

void observer(void) {
    add((struct heapsieve_listener){.threshold_bytes = 1000,
                                    .on_increase = increase,
                                    .on_decrease = decrease,
                                    .on_reset = reset});
    REQUIRE(!heapsieve_mark("start") && resets == 1);
    uint64_t live_bytes = stats_now().live_bytes;
    void *blocks[105];
    for (int i = 0; i < 105; i++) blocks[i] = malloc(100);
    REQUIRE(calls == 10 && told_bytes == live_bytes + 10000);
    REQUIRE(!heapsieve_mark("full") && resets == 2 && told_bytes == live_bytes + 10500);
    for (int i = 0; i < 105; i++) free(blocks[i]);
    REQUIRE(calls == 20 && told_bytes == live_bytes + 500);
}

static void *fold(void *hash, const struct heapsieve_sample *sample) {
    *(uint64_t *)hash = *(uint64_t *)hash * 31 + sample->bytes;
    return NULL;
}

static void estimate(void *sums, const struct heapsieve_sample *sample) {
    ((double *)sums)[sample->bytes > 100] += (double)sample->bytes * sample->count;
}

// Prints a hash of the samples, with or without inspectors that come and go.
void sequence(void) {
    uint64_t hash = 0;
    double sums[2] = {0};
    add((struct heapsieve_listener){&hash, .on_sample = fold});
    for (size_t round = 0; round < 100; round++) {
        struct heapsieve_listener inspector = {sums, .step_bytes = 999, .on_inspect = estimate};
        int64_t id = getenv("INSPECT") ? add(inspector) : 0;
        for (size_t bytes = 1; bytes < 500; bytes++) churn(1, bytes + round);
        heapsieve_remove_listener(id);
    }
    REQUIRE(hash && (sums[1] > 0) == (getenv("INSPECT") != NULL));
    printf("%llu\n", (unsigned long long)hash);
}

static void estimate_and_allocate(void *sums, const struct heapsieve_sample *sample) {
    estimate(sums, sample);
    churn(2, 5000);
}

// Prints two inspectors' estimates of the small blocks and of the large.
void inspectors(void) {
    double fine[2] = {0}, coarse[2] = {0};
    REQUIRE(heapsieve_add_listener(&(struct heapsieve_listener){.on_inspect = estimate}) ==
            -EINVAL);
    heapsieve_stop();
    add((struct heapsieve_listener){fine, .step_bytes = 2000, .on_inspect = estimate});
    add((struct heapsieve_listener){coarse, .step_bytes = 30000,
                                    .on_inspect = estimate_and_allocate});
    for (int i = 0; i < 20000; i++) churn(20, 50), churn(1, 3000);
    printf("[%f, %f, %f, %f]\n", fine[0], fine[1], coarse[0], coarse[1]);
}
