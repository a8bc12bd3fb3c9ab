// batches DEPTH: at the start, and at each SIGUSR1, keeps a block of 1000 bytes from each of
// 2^DEPTH stacks. It then writes a dot.
#include "tests/hosts/host.h"

#include <signal.h>
#include <unistd.h>

SITE static void branch(int depth) { // NOLINT(misc-no-recursion)
    if (!depth) {
        keep(malloc(1000));
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    for (;;) {
        branch((int)strtol(argv[1], NULL, 10));
        REQUIRE(write(STDOUT_FILENO, ".", 1) == 1);
        sigwaitinfo(&signals, NULL);
    }
}
