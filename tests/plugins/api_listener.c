// Preloaded into any program, it listens with callbacks that allocate, and checks at exit that all
// its data came back.
#include "preload/heapsieve.h"
#include "tests/hosts/host.h"

static _Atomic long given, returned;
static int64_t id;

SITE static void *listener_gives(void *context, const struct heapsieve_sample *sample) {
    (void)context, (void)sample;
    given++;
    return malloc(24);
}

static void take(void *context, const struct heapsieve_sample *sample, void *data, int reason) {
    (void)context, (void)sample, (void)reason;
    returned++;
    free(data);
}

__attribute__((constructor)) static void begin(void) {
    id = heapsieve_add_listener(
        &(struct heapsieve_listener){.on_sample = listener_gives, .on_release = take});
    REQUIRE(id > 0);
}

__attribute__((destructor)) static void end(void) {
    if (heapsieve_remove_listener(id) == 0) REQUIRE(given == returned);
}
