// many_stacks DEPTH: keeps a block of 1000 bytes from each of 2^DEPTH stacks.
#include "tests/hosts/host.h"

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
    branch((int)strtol(argv[1], NULL, 10));
    return 0;
}
