#include "report/heap/glibc.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/heap/glibc_walk.h"

#include <stdlib.h>
#include <string.h>

// gnu_get_libc_version is little more than `lea text(%rip), %rax`.
static unsigned read_version(const struct image *image, const struct loaded_module *libc) {
    uint64_t function = module_export(image, libc, "gnu_get_libc_version").start;
    char code[32], text[8] = "";
    if (!function || image_read(image, function, code, sizeof code) != sizeof code) return 0;
    const char *load = memmem(code, sizeof code - sizeof(int32_t), "\x48\x8d\x05", 3);
    if (!load) return 0;
    int32_t distance;
    memcpy(&distance, load + 3, sizeof distance);
    image_read(image, function + (uint64_t)(load + 7 - code + distance), text, sizeof text - 1);
    return starts_with(text, "2.") ? (unsigned)strtoul(text + 2, NULL, 10) : 0;
}

static const char *kept(struct heap *heap, char *text) {
    const char *copy = intern(&heap->strings, text);
    free(text);
    return copy;
}

static void describe(const struct walk *walk) {
    struct heap *heap = walk->heap;
    heap->has_every_block = heap->knows_free_memory = true;
    heap->allocator =
        walk->version ? kept(heap, text_format("glibc 2.%u", walk->version)) : "glibc";
    if (walk->version > NEWEST_VERSION)
        PUSH(
            heap->notices,
            kept(heap, text_format("%s is newer than 2.%d, the last that heapsieve knows. Its heap "
                                   "passed every check, but a new kind of cache would look lost.",
                                   heap->allocator, NEWEST_VERSION)));
    if (walk->is_in_malloc)
        PUSH(heap->notices, "A thread was inside malloc or free, so the block that it was working "
                            "on may look lost.");
}

static void walk_once(struct walk *walk) {
    if (find_state(walk) && find_mapped_spans(walk) && walk_spans(walk) && !walk->link_balance &&
        remove_cached(walk))
        describe(walk);
    free(walk->window.bytes);
    free(walk->arenas.items);
    free(walk->spans.items);
}

char *glibc_walk(const struct image *image, const loaded_modules *modules, struct heap *heap) {
    struct walk start = {.image = image, .libc = module_of_libc(modules), .heap = heap};
    if (!start.libc) return text_copy("glibc is not among the program's modules");
    start.version = read_version(image, start.libc);
    if (start.version && start.version < OLDEST_VERSION)
        return text_format("the heap of glibc 2.%u is not understood; that takes 2.%d or later",
                           start.version, OLDEST_VERSION);
    progress_show("walking the heap of", image->command ? image->command : "a process");
    struct walk walk = start;
    walk_once(&walk);
    if (!walk.refusal && walk.link_balance) { // go again, to say where
        heap->blocks.count = 0;
        walk = start;
        walk.follows_links = true;
        walk_once(&walk);
        refuse(&walk, "the heap is corrupt: its bins do not hold the chunks that are free");
    }
    if (walk.refusal && start.version > NEWEST_VERSION)
        text_append(&walk.refusal, "; or else glibc 2.%u, which heapsieve does not know, differs",
                    start.version);
    return walk.refusal;
}
