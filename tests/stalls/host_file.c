// Does to its profile's file what its argument names.
#include "tests/hosts/modes.h"
#include "tests/sandbox/branch.h"

#include <signal.h>

enum { CANNOT_TRY = 77, PATIENCE_MS = 3000 };

static void fails_to_exec(void) {
    if (geteuid() != 0 || setuid(65534) != 0) exit(CANNOT_TRY);
    REQUIRE(execl("/nowhere", "nothing", (char *)NULL) < 0);
    branch(LEVELS);
}

// Allocates from one stack, so that the file has no need to grow.
static void deletes(void) {
    const char *path = getenv("HEAPSIEVE_OUTPUT");
    REQUIRE(path);
    branch(LEVELS);
    for (volatile int ms = 0; ms < PATIENCE_MS && (ms < 100 || access(path, F_OK) != 0); ms++) {
        free(malloc(FREED_BYTES));
        if (ms == 50) REQUIRE(unlink(path) == 0);
        usleep(1000);
    }
    marked();
    raise(SIGKILL);
}

MAIN_OF_MODES(MODE(fails_to_exec), MODE(deletes))
