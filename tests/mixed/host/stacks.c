// Stacks for threads, fibers and handlers. The kernel lays each next to an earlier mapping, which
// is often another stack.
#include "tests/mixed/host/script.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

struct stack map_stack(struct script *script, bool is_cramped) {
    size_t page_bytes = (size_t)getpagesize();
    size_t bytes = page_bytes + (is_cramped ? (size_t)PTHREAD_STACK_MIN
                                            : (size_t)(256 << 10) << pick(script, 4));
    char *start =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    REQUIRE(start != MAP_FAILED);
    if (one_in(script, 2)) REQUIRE(mprotect(start, page_bytes, PROT_NONE) == 0);
    return (struct stack){start, bytes};
}

void unmap_stack(struct stack stack) {
    if (stack.start) REQUIRE(munmap(stack.start, stack.bytes) == 0);
}
