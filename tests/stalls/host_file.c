// Does to its profile's file what its argument names.
#include "tests/hosts/modes.h"
#include "tests/sandbox/branch.h"
#include "tests/stalls/mapped.h"

#include <signal.h>
#include <stdbool.h>

enum { CANNOT_TRY = 77, PATIENCE_MS = 3000 };

static void fails_to_exec(void) {
    if (geteuid() != 0 || setuid(65534) != 0) exit(CANNOT_TRY);
    REQUIRE(execl("/nowhere", "nothing", (char *)NULL) < 0);
    branch(LEVELS);
}

// Allocates from one stack, which is sampled before the deletion, so that the file has no need to
// grow after it.
static void deletes(void) {
    const char *path = getenv("HEAPSIEVE_OUTPUT");
    branch(LEVELS);
    const volatile struct hs_header *header = find_profile().header;
    REQUIRE(path && header);
    uint64_t samples = header->samples;
    volatile bool is_deleted = false;
    for (int ms = 0; !is_deleted || access(path, F_OK) != 0; ms++) {
        REQUIRE(ms < PATIENCE_MS);
        free(malloc(FREED_BYTES));
        if (!is_deleted && header->samples > samples) {
            REQUIRE(unlink(path) == 0);
            is_deleted = true;
        }
        usleep(1000);
    }
    marked();
    raise(SIGKILL);
}

MAIN_OF_MODES(MODE(fails_to_exec), MODE(deletes))
