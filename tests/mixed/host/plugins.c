// Plays a script under a plugin's frame. The two plugins tend to get each other's address.
#include "tests/mixed/host/script.h"

#include <dlfcn.h>
#include <pthread.h>

// Keeps a fork from copying the loader's lists half changed.
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

void lock_loader(void) {
    REQUIRE(pthread_mutex_lock(&loader) == 0);
}

void unlock_loader(void) {
    REQUIRE(pthread_mutex_unlock(&loader) == 0);
}

static void play_inside(void *script) {
    play(script);
}

void run_plugin(struct script *script) {
    struct script inner = inner_script(script);
    lock_loader();
    void *plugin = dlopen(one_in(script, 2) ? "plugin-200.so" : "plugin-2000.so",
                          one_in(script, 2) ? RTLD_NOW : RTLD_LAZY);
    REQUIRE(plugin);
    void (*call)(void (*)(void *), void *) = (__typeof__(call))dlsym(plugin, "call_back");
    unlock_loader();
    REQUIRE(call);
    call(play_inside, &inner);
    if (one_in(script, 8)) return;
    lock_loader();
    REQUIRE(dlclose(plugin) == 0);
    unlock_loader();
}
