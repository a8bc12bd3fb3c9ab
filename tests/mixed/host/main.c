// usage: mixed_host SEED
// The images that it starts are also given their depth, and whether they may print. With LINGER=1
// the first process takes its time. LINGER=0 takes the same steps at once.
#include "tests/mixed/host/script.h"

extern char mallocx __attribute__((weak)), tc_malloc __attribute__((weak)),
    mi_malloc __attribute__((weak));

struct image image;

static struct script outermost;

static void play_part(bool is_early) {
    struct script script = outermost;
    script.random = next_random(&outermost.random);
    script.steps = 1 + pick(&script, 3);
    script.is_early = is_early;
    play(&script);
}

// Nothing here allocates, so any step may make the first allocation.
static void before_libraries(int count, char **arguments, char **environment) {
    REQUIRE(count == 2 || count == 4);
    image = (struct image){.path = arguments[0],
                           .environment = environment,
                           .is_first = count == 2 || arguments[3][0] == '1',
                           .has_glibc_malloc = !&mallocx && !&tc_malloc && !&mi_malloc,
                           .has_fork_handlers = !&tc_malloc && !&mi_malloc};
    for (char **variable = environment; *variable; variable++) {
        image.lingers |= strcmp(*variable, "LINGER=1") == 0;
        image.may_be_attached |= strncmp(*variable, "LINGER=", strlen("LINGER=")) == 0;
    }
    outermost.random = strtoull(arguments[1], NULL, 10);
    outermost.depth = count == 2 ? 0 : (unsigned)strtoul(arguments[2], NULL, 10);
    choose_weights(next_random(&outermost.random));
    prepare_threads();
    prepare_signals();
    prepare_timers();
    // The other allocators are not ready for threads and forks before their constructors.
    if (one_in(&outermost, 3) && image.has_glibc_malloc) play_part(true);
}
__attribute__((section(".preinit_array"), used)) static __typeof__(before_libraries) *early =
    before_libraries;

__attribute__((constructor)) static void before_main(void) {
    if (one_in(&outermost, 3)) play_part(false);
}

int main(void) {
    outermost.steps = choose_length(&outermost);
    outermost.is_main = outermost.is_last = true;
    play(&outermost);
}
