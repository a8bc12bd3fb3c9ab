// Core files, through their modules and stacks to the roots and types.
#include "report/image/core.h"
#include "report/scan/roots.h"
#include "report/scan/types.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static int input;

// The linker puts these in place of the real ones, so that no input leads to a file or a server.
int __wrap_open_regular(const char *root, const char *path, int flags, struct stat *status) {
    (void)root, (void)flags;
    return strcmp(path, "the input") == 0 && fstat(input, status) == 0 ? dup(input) : -1;
}

int __wrap_fetch_debug_file(void) {
    return -1;
}

static void scan(const struct image *image) {
    static struct block blocks[] = {{0x20000, 0x100}, {0x20200, 0x400}};
    const struct heap heap = {.blocks = {blocks, COUNT_OF(blocks), COUNT_OF(blocks)}};
    const struct search search = {0};
    loaded_modules modules = modules_find(image);
    struct roots roots = {0};
    roots_find(&roots, image, &modules, &heap, &search);
    for (size_t i = 0; i < roots.ranges.count; i++) {
        const struct root_range *range = &roots.ranges.items[i];
        assert(range->range.start < range->range.end && range->root < roots.list.count);
        assert(!i || range[-1].range.end <= range->range.start);
    }
    struct type_finder *types = type_finder_open(image, &modules, &search);
    uint64_t words[8];
    for (size_t i = image_read(image, blocks[0].start, words, sizeof words) / sizeof *words; i--;)
        type_of_first_word(types, words[i]);
    type_finder_close(types);
    roots_free(&roots);
    modules_free(&modules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    input = memfd_create("input", 0);
    if (write(input, data, bytes) != (ssize_t)bytes) abort();
    struct image image;
    char *error = core_open("the input", (directory_list){0}, &image);
    if (!error) scan(&image);
    free(error);
    image_free(&image);
    close(input);
    return 0;
}
