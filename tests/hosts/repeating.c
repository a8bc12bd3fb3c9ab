// Comes back to one stack often enough to have it remembered, then changes what the stack means.
#include "tests/hosts/modes.h"

#include <sys/prctl.h>

SITE static void often(void) {
    for (int i = 0; i < 50; i++) marked();
}

// The two differ in their names alone, and take turns at one address.
SITE static void reloaded(void) {
    REQUIRE(call_twins("twin_left", "twin_alike", 6, often) > 2);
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
