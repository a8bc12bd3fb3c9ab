// Comes back to one stack often enough to have it remembered, then changes what the stack means.
#include "tests/hosts/modes.h"

#include <sys/prctl.h>

SITE static void often(void) {
    for (int i = 0; i < 50; i++) marked();
}

// The two differ in their names alone, and take turns at one address.
SITE static void reloaded(void) {
    void *previous = NULL;
    int reused = 0;
    for (volatile int i = 0; i < 6; i++) {
        const char *name = i % 2 ? "twin_alike" : "twin_left";
        void *plugin = load_plugin(name, RTLD_NOW);
        void (*call)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(plugin, name);
        REQUIRE(call);
        call(often);
        reused += (void *)call == previous;
        previous = (void *)call;
        dlclose(plugin);
    }
    REQUIRE(reused > 2);
}

// A name is read again after half the thread's age, or a second at most.
SITE static void renamed(void) {
    for (volatile int i = 0; i < 2; i++) {
        REQUIRE(prctl(PR_SET_NAME, i ? "after" : "before") == 0);
        usleep(1100000);
        often();
    }
}

MAIN_OF_MODES(MODE(reloaded), MODE(renamed))
