// A service that holds 8 MiB in hold_site, and churns. It says so by making the file PID.ready.
// While the file "leak" exists, it leaks up to 6.4 MB a second in leak_site. At SIGUSR1 it
// allocates 64 MiB more and exits; at SIGUSR2 it runs itself anew. If the file "shared" exists, it
// touches more and more of a shared pool, as a database does.
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, LEAK_BYTES = 64000, TICK_MICROSECONDS = 10000 };

enum { POOL_BYTES = 256 * MIB, TOUCH_BYTES = MIB / 8 };

static volatile sig_atomic_t caught;

static void note_signal(int number) {
    caught = number;
}

SITE static void hold_site(void) {
    keep(memset(malloc(8 * MIB), 1, 8 * MIB));
}

SITE static void leak_site(void) {
    keep(memset(malloc(LEAK_BYTES), 1, LEAK_BYTES));
}

static void touch_pool(void) {
    static char *pool;
    static size_t used;
    if (!pool)
        pool = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pool != MAP_FAILED);
    free(malloc(TOUCH_BYTES)); // the library reads the resident size only at allocations
    if (used == POOL_BYTES) return;
    memset(pool + used, 1, TOUCH_BYTES);
    used += TOUCH_BYTES;
}

int main(int argc, char **argv) {
    (void)argc;
    signal(SIGUSR1, note_signal);
    signal(SIGUSR2, note_signal);
    hold_site();
    char name[32];
    snprintf(name, sizeof name, "%d.ready", getpid());
    close(creat(name, 0600));
    while (!caught) {
        free(malloc(4000));
        if (access("leak", F_OK) == 0) leak_site();
        if (access("shared", F_OK) == 0) touch_pool();
        usleep(TICK_MICROSECONDS);
    }
    if (caught == SIGUSR2) execv("/proc/self/exe", argv);
    free(malloc(64 * MIB));
    return 0;
}
