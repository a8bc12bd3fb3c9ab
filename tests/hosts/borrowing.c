// Calls a function of BSD's that glibc lacks, if its allocator has it.
#include "tests/hosts/host.h"

__attribute__((weak)) void *reallocf(void *block, size_t bytes);

int main(void) {
    keep(reallocf ? reallocf(NULL, 100) : malloc(100));
    return 0;
}
