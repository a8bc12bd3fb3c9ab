// Does to its profile's file what its argument names.
#include "tests/hosts/modes.h"
#include "tests/sandbox/branch.h"
#include "tests/stalls/mapped.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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

static long mapped_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%ld", &pages) == 1 && !fclose(file));
    return pages * getpagesize() / 1024;
}

// Address space counts against the limit of mlockall, and a kill would leave blocks behind.
static void gives_up_root(void) {
    long before_kib = mapped_kib();
    if (geteuid() != 0 || setuid(65534) != 0) exit(CANNOT_TRY);
    REQUIRE(mapped_kib() - before_kib < 1024);
    syscall(SYS_exit_group, 0);
}

// A fork copies the descriptors first and the memory later, so this stands in for one that caught
// the library with its file open: it has the number and the mode of the library's last descriptor.
static void forks_as_it_grows(void) {
    const char *path = getenv("HEAPSIEVE_OUTPUT");
    REQUIRE(path);
    branch(LEVELS);
    for (int is_librarys = 0; is_librarys < 2; is_librarys++) {
        int descriptor = open(path, is_librarys ? O_RDWR | O_APPEND : O_RDONLY), status;
        REQUIRE(descriptor >= 0);
        if (fork() == 0) _exit(fcntl(descriptor, F_GETFD) < 0);
        REQUIRE(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == is_librarys &&
                !close(descriptor));
    }
}

MAIN_OF_MODES(MODE(fails_to_exec), MODE(gives_up_root), MODE(forks_as_it_grows), MODE(deletes))
