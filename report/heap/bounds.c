#include "report/heap/bounds.h"

#include "report/base/text.h"
#include "report/heap/allocator.h"
#include "report/heap/glibc.h"
#include "report/heap/page_owners.h"
#include "report/heap/recorded.h"

static char *find_in_glibc(const struct image *image, const loaded_modules *modules,
                           const struct profile *profile, struct heap *heap) {
    char *problem = glibc_walk(image, modules, heap);
    if (!problem && profile && profile->header.interval_setting == HS_INTERVAL_EXACT &&
        !profile->header.missed_frees && !profile->header.deferred_records &&
        !(profile->header.notices & (HS_NOTICE_LEFT_FILE | HS_NOTICE_DEEP_BOUND)))
        trim_to_samples(image, profile, uses_usable_sizes(image, modules), heap);
    return problem;
}

// tcmalloc takes its memory from sbrk while it can. That may adjoin the program's data.
static void exclude_break(const struct image *image, const loaded_modules *modules,
                          struct heap *heap) {
    uint64_t end, place = module_export(image, module_of_libc(modules), "__curbrk").start;
    const struct region *region =
        place && image_read_word(image, place, &end) ? image_region_at(image, end - 1) : NULL;
    if (!region) return;
    const struct loaded_module *below = module_at(modules, region->start);
    uint64_t start = below ? below->record->end : region->start;
    if (start < end) PUSH(heap->owned, (struct address_range){start, end});
}

// Returns why the allocator's memory cannot be taken out of the roots, as recorded.h does.
static const char *exclude_allocator(const struct image *image, const loaded_modules *modules,
                                     const struct allocator *allocator, struct heap *heap) {
    if (!allocator->has_own_module)
        return "this allocator's memory cannot be told from the program's. Use glibc's malloc, or "
               "jemalloc, tcmalloc or mimalloc as a shared library";
    if (!add_libc_blocks(image, modules, heap) || !exclude_allocator_pages(image, modules, heap))
        return "the library has not listed all of the allocator's memory. Start the program under "
               "this version with --interval exact, or use glibc's malloc";
    if (allocator->kind == ALLOCATOR_TCMALLOC) exclude_break(image, modules, heap);
    return NULL;
}

static char *find_in_profile(const struct image *image, const loaded_modules *modules,
                             const struct profile *profile, const struct allocator *allocator,
                             struct heap *heap) {
    const char *name = allocator->name, *reason = profile ? why_samples_are_stale(profile) : NULL;
    if (allocator->kind == ALLOCATOR_SANITIZER)
        return text_copy("its malloc is a sanitizer's, whose heap cannot be walked. Scan a build "
                         "without the sanitizer");
    if (allocator->module->is_program)
        return text_format(
            "its malloc is in the program itself%s%s, where it can be neither walked "
            "nor recorded. Build it with glibc's malloc, or with the allocator as a "
            "shared library",
            allocator->kind == ALLOCATOR_UNKNOWN ? "" : ", from ",
            allocator->kind == ALLOCATOR_UNKNOWN ? "" : name);
    if (!profile)
        return text_format("its malloc is %s's, and only glibc's heap can be walked without a "
                           "profile. Start it with `heapsieve run --interval exact`; or, for its "
                           "later blocks alone, use `heapsieve attach`",
                           name);
    if (reason) return text_format("its malloc is %s's, and %s", name, reason);

    heap->allocator = intern(&heap->strings, name);
    take_samples_as_blocks(image, profile, allocator->kind, uses_usable_sizes(image, modules),
                           heap);
    if (allocator->has_own_module) PUSH(heap->owners, allocator->module);
    // jemalloc makes none, and is on the stacks of the program's: its aligned new calls the hooks.
    if (allocator->has_own_module && allocator->kind != ALLOCATOR_JEMALLOC)
        find_allocators_blocks(profile, allocator->module, heap);
    reason = why_samples_are_partial(profile);
    if (!reason) reason = exclude_allocator(image, modules, allocator, heap);
    heap->has_every_block = !reason;
    if (reason)
        heap_may_miss_leaks(heap,
                            "What is lost is only a lower bound, and what holds the rest is not "
                            "known: a block looks reachable if a free block, a lost one or %s "
                            "itself points to it. That is because %s.",
                            name, reason);
    return NULL;
}

char *heap_find(const struct image *image, const loaded_modules *modules,
                const struct profile *profile, struct heap *heap) {
    struct allocator allocator = allocator_find(image, modules);
    if (!allocator.module)
        return text_copy("it does not use glibc as a shared library, so its heap cannot be walked. "
                         "Static and musl programs must be rebuilt against glibc to be scanned");
    char *problem = allocator.kind == ALLOCATOR_GLIBC
                        ? find_in_glibc(image, modules, profile, heap)
                        : find_in_profile(image, modules, profile, &allocator, heap);
    if (problem) return problem;
    exclude_library(image, modules, heap);
    bool python_uses_malloc =
        profile && !(profile->header.flags & HS_FLAG_PYTHON_POOLS) &&
        !(profile->header.notices &
          (HS_NOTICE_PYTHON_POOLS | HS_NOTICE_PYTHON_HEAP | HS_NOTICE_PYTHON_ALLOCATOR));
    note_other_heaps(image, modules, &allocator, python_uses_malloc, heap);
    return NULL;
}
