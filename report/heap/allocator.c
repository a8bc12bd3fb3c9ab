#include "report/heap/allocator.h"

#include "report/base/text.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LINKS = 1 << 16, PIECE_BYTES = 1 << 20, MOST_MESSAGE_BYTES = 64 };

// Each is known by a function that it exports, or else by a message that it can print.
static const struct {
    const char *name, *function, *message;
} signs[ALLOCATOR_UNKNOWN] = {
    [ALLOCATOR_GLIBC] = {"glibc", "gnu_get_libc_version", NULL},
    [ALLOCATOR_JEMALLOC] = {"jemalloc", "mallctl", "<jemalloc>: Error"},
    [ALLOCATOR_TCMALLOC] = {"tcmalloc", "tc_malloc", "Attempt to free invalid pointer"},
    [ALLOCATOR_MIMALLOC] = {"mimalloc", "mi_malloc", "mimalloc: warning: "},
    [ALLOCATOR_SANITIZER] = {"a sanitizer's allocator", "__sanitizer_get_ownership", NULL},
};

static const struct {
    const char *function, *notice;
} runtimes[] = {
    {"_Py_DecRefShared",
     "Free-threaded Python keeps its objects in a heap of its own, where the scan "
     "cannot tell the live from the dead, so it may miss leaks."},
    {"PyObject_Malloc", "Python keeps its small objects in pools, where the scan cannot tell the "
                        "live from the dead, so it may miss leaks. Start it under `heapsieve run` "
                        "with PYTHONMALLOC=malloc."},
    {"crosscall2", "Go manages its own heap, so only this program's C blocks are seen, and a dead "
                   "Go object may hide a leak."},
    {"JNI_CreateJavaVM", "Java manages its own heap, so only its native blocks are seen, and a "
                         "dead Java object may hide a leak."},
};
enum { FREE_THREADED_PYTHON, PYTHON };

static bool exports(const struct image *image, const struct loaded_module *module,
                    const char *name) {
    return module_export(image, module, name).start;
}

static const char *name_of(const struct loaded_module *module) {
    return file_name(module->record->path);
}

static bool serves_malloc(const struct image *image, const struct loaded_module *module) {
    return module && exports(image, module, "malloc") &&
           !exports(image, module, "heapsieve_functions");
}

// The loader's list is in the order in which it binds symbols. A program may have a copy of its
// head, so the first that leads anywhere is taken.
static const struct loaded_module *first_with_malloc(const struct image *image,
                                                     const loaded_modules *modules) {
    struct r_debug debug = {0};
    for (size_t i = modules->count; i-- && !debug.r_map;) {
        uint64_t address = module_export(image, &modules->items[i], "_r_debug").start;
        if (address) image_read(image, address, &debug, sizeof debug);
    }
    struct link_map link = {.l_next = debug.r_map};
    for (size_t i = 0; i < MOST_LINKS && link.l_next; i++) {
        if (image_read(image, (uintptr_t)link.l_next, &link, sizeof link) != sizeof link) break;
        const struct loaded_module *module = module_at(modules, (uintptr_t)link.l_ld);
        if (serves_malloc(image, module)) return module;
    }
    return NULL;
}

static enum allocator_kind kind_by_exports(const struct image *image,
                                           const struct loaded_module *module) {
    enum allocator_kind kind = ALLOCATOR_GLIBC;
    while (kind < ALLOCATOR_UNKNOWN && !exports(image, module, signs[kind].function)) kind++;
    return kind;
}

static enum allocator_kind kind_in_range(const struct image *image, uint64_t start, uint64_t end) {
    enum allocator_kind found = ALLOCATOR_UNKNOWN;
    char *piece = zeroed(PIECE_BYTES, 1);
    for (; start < end && found == ALLOCATOR_UNKNOWN; start += PIECE_BYTES - MOST_MESSAGE_BYTES) {
        size_t bytes =
            image_read(image, start, piece, end - start < PIECE_BYTES ? end - start : PIECE_BYTES);
        if (!bytes) break;
        for (enum allocator_kind kind = 0; kind < ALLOCATOR_UNKNOWN; kind++)
            if (signs[kind].message &&
                memmem(piece, bytes, signs[kind].message, strlen(signs[kind].message)))
                found = kind;
    }
    free(piece);
    return found;
}

// A program that has an allocator linked in need export nothing of it. A program that has this very
// table has every message, but no allocator.
static enum allocator_kind kind_of(const struct image *image, const struct loaded_module *module) {
    enum allocator_kind kind = kind_by_exports(image, module);
    if (!module->is_program || strcmp(name_of(module), "heapsieve") == 0) return kind;
    for (size_t i = 0; i < image->regions.count && kind == ALLOCATOR_UNKNOWN; i++) {
        const struct region *region = &image->regions.items[i];
        if (region->start >= module->record->start && region->start < module->record->end &&
            region->is_readable && !region->is_writable && !region->is_executable)
            kind = kind_in_range(image, region->start, region->end);
    }
    return kind;
}

struct allocator allocator_find(const struct image *image, const loaded_modules *modules) {
    const struct loaded_module *libc = module_of_libc(modules);
    if (!libc) return (struct allocator){.kind = ALLOCATOR_UNKNOWN};
    const struct loaded_module *module = first_with_malloc(image, modules);
    if (!module) module = libc; // its walk will tell if the process is too damaged
    enum allocator_kind kind = kind_of(image, module);
    if (kind == ALLOCATOR_UNKNOWN) return (struct allocator){kind, name_of(module), module, false};
    const char *name = signs[kind].name;
    return (struct allocator){kind, name, module,
                              !module->is_program && strstr(name_of(module), name)};
}

void note_other_heaps(const struct image *image, const loaded_modules *modules,
                      const struct allocator *allocator, bool python_uses_malloc,
                      struct heap *heap) {
    for (size_t i = 0; i < modules->count; i++) {
        const struct loaded_module *module = &modules->items[i];
        size_t runtime = 0;
        while (runtime < COUNT_OF(runtimes) && !exports(image, module, runtimes[runtime].function))
            runtime++;
        if (runtime < COUNT_OF(runtimes) && (runtime != PYTHON || !python_uses_malloc))
            heap_may_miss_leaks(heap, "%s", runtimes[runtime].notice);
        if (module == allocator->module) continue;
        enum allocator_kind kind = kind_of(image, module);
        if (kind == ALLOCATOR_MIMALLOC && runtime <= PYTHON) continue; // only for Python's objects
        if (kind != ALLOCATOR_GLIBC && kind != ALLOCATOR_UNKNOWN)
            heap_may_miss_leaks(heap,
                                "%s has %s, beside the allocator that serves malloc. Its blocks "
                                "are not seen, and its free ones may hide a leak. Build the "
                                "program to use malloc alone.",
                                name_of(module), signs[kind].name);
    }
}

bool uses_usable_sizes(const struct image *image, const loaded_modules *modules) {
    static const char *const names[] = {"malloc_usable_size", "nallocx",         "sallocx",
                                        "tc_malloc_size",     "tc_nallocx",      "mi_usable_size",
                                        "mi_good_size",       "malloc_good_size"};
    const struct loaded_module *library = module_of_library(modules);
    for (size_t i = 0; i < modules->count; i++)
        if (&modules->items[i] != library &&
            module_imports_any(image, &modules->items[i], names, COUNT_OF(names)))
            return true;
    return false;
}
