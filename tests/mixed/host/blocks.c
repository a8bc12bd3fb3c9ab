// The steps that allocate. Blocks wait in slots that all threads share, so any may free them.
#include "tests/mixed/host/script.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 256, FUNCTIONS = 12, MOST_TURNS = 12 };

struct block {
    uint32_t bytes;
    uint32_t forks; // a block that was inherited is in no count of the child's
};

static struct block *slots[SLOTS];

static struct block *swap_slot(struct script *script, struct block *block) {
    return __atomic_exchange_n(&slots[pick(script, SLOTS)], block, __ATOMIC_ACQ_REL);
}

static unsigned char *last_byte(struct block *block) {
    return (unsigned char *)block + block->bytes - 1;
}

static struct block *uncounted(struct block *block) {
    if (!block) return NULL;
    REQUIRE(*last_byte(block) == block->bytes % 251);
    if (block->forks == image.forks) ADD(image.count.live_bytes, -(uint64_t)block->bytes);
    return block;
}

// The marker function. Its section gives its extent, so that finding it needs no symbols.
__attribute__((section("marked_code"))) SITE static void *marked(unsigned function, size_t bytes,
                                                                 void *old) {
    void *block = NULL;
    switch (function) {
    case 0: return realloc(old, bytes);
    case 1: return reallocarray(old, bytes / 64, 64);
    case 2: return calloc(64, bytes / 64);
    case 3: return aligned_alloc(64, bytes);
    case 4: return memalign(256, bytes);
    case 5: return posix_memalign(&block, 32, bytes) ? NULL : block;
    case 6: return valloc(bytes);
    case 7: return pvalloc(bytes);
    default: return malloc(bytes);
    }
}

SITE static void allocate(struct script *script) {
    unsigned function = pick(script, FUNCTIONS);
    uint32_t bytes = 64 * (1 + pick(script, one_in(script, 8) ? 4096 : 16));
    // jemalloc has no pvalloc, and cannot free what glibc's returns.
    if (function == 7 && !image.has_glibc_malloc) function++;
    struct block *old = function < 2 ? uncounted(swap_slot(script, NULL)) : NULL;
    uint32_t old_bytes = old ? old->bytes : 0;
    struct block *block = marked(function, bytes, old);
    REQUIRE(block);
    if (old_bytes || function == 2) REQUIRE(block->bytes == old_bytes);
    *block = (struct block){bytes, image.forks};
    *last_byte(block) = (unsigned char)(bytes % 251);
    ADD(image.count.bytes, bytes);
    ADD(image.count.live_bytes, bytes);
    free(uncounted(one_in(script, 2) ? block : swap_slot(script, block)));
}

// Each bit of a way, below its highest, picks one of two frames.
SITE static void follow(struct script *script, unsigned way);

SITE static void small_frame(struct script *script, unsigned way) {
    follow(script, way);
}

// Its size is known only at run time, so it is unwound by its frame pointer.
SITE static void large_frame(struct script *script, unsigned way) {
    volatile char *room = __builtin_alloca(16 + way % 2 * 32);
    room[0] = 0;
    follow(script, way);
}

SITE static void follow(struct script *script, unsigned way) {
    if (way < 2)
        allocate(script);
    else
        (way % 2 ? small_frame : large_frame)(script, way / 2);
}

void allocate_one(struct script *script) {
    allocate(script);
}

void allocate_many_ways(struct script *script) {
    unsigned ways = 2U << pick(script, MOST_TURNS);
    for (unsigned left = 1 + pick(script, 1500 >> script->depth); left; left--)
        follow(script, pick(script, ways));
}

// There are few such ways, so a script often comes back to one, also after a fork.
void allocate_one_way(struct script *script) {
    unsigned way = 5 + 37 * pick(script, 2);
    for (unsigned left = 1 + pick(script, 1500 >> script->depth); left; left--) follow(script, way);
}

void free_some(struct script *script) {
    static volatile size_t too_many_bytes = SIZE_MAX / 2;
    for (unsigned left = pick(script, SLOTS); left; left--)
        free(uncounted(swap_slot(script, NULL)));
    // Other allocators may complain on stderr.
    if (!image.has_glibc_malloc) return;
    struct block *block = swap_slot(script, NULL);
    REQUIRE(!marked(0, too_many_bytes, block) && errno == ENOMEM);
    free(uncounted(swap_slot(script, block)));
}

void map_pages(struct script *script) {
    size_t page_bytes = (size_t)getpagesize(), bytes = page_bytes * (1 + pick(script, 64));
    char *pages = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0);
    pages[0] = 1;
    pages = mremap(pages, bytes, 2 * bytes, MREMAP_MAYMOVE);
    REQUIRE(pages != MAP_FAILED && pages[0] == 1);
    REQUIRE(munmap(pages, one_in(script, 2) ? bytes : 2 * bytes) == 0);
}
