#include "report/scan/roots.h"

#include "report/base/text.h"
#include "report/image/threads.h"
#include "report/scan/stack_roots.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, WORD_BYTES = 8, WORDS_A_READ = 2048 };

// A module's static data, or its storage in one thread.
struct variables {
    const struct loaded_module *module;
    struct address_range range;
    enum root_kind kind;
    const char *place;
};

static bool is_owner(const struct heap *heap, const struct loaded_module *module) {
    for (size_t i = 0; i < heap->owners.count; i++)
        if (heap->owners.items[i] == module) return true;
    return false;
}

static bool may_point_to_block(const struct heap *heap, uint64_t word) {
    if (!heap->blocks.count || word < heap->blocks.items[0].start) return false;
    return block_around(heap, word) != NULL;
}

// Returns where the variable ends, or the word if none holds it.
static uint64_t claim_variable_at(struct root_finder *finder, const struct variables *variables,
                                  uint64_t address) {
    bool is_tls = variables->kind == ROOT_TLS;
    uint64_t base = is_tls ? variables->range.start : 0;
    struct found_symbol symbol = module_symbol_at(
        finder->names, variables->module, is_tls ? SYMBOL_TLS : SYMBOL_DATA, address - base);
    struct address_range range = {base + symbol.range.start, base + symbol.range.end};
    if (!symbol.name || range.start < variables->range.start || range.end > variables->range.end ||
        range.end < address + WORD_BYTES)
        return address + WORD_BYTES;
    struct root root = {source_name(finder, symbol.name), variables->place, variables->kind,
                        range.start, false};
    (is_tls ? claim_for_thread : claim)(finder, range, add_root(finder, root));
    return range.end;
}

// Few variables point to a block. Only those are named, so most modules' files are never opened.
static void claim_variables(struct root_finder *finder, const struct variables *variables) {
    uint64_t words[WORDS_A_READ];
    for (uint64_t at = variables->range.start; at < variables->range.end;) {
        struct address_range data =
            image_next_data(finder->image, (struct address_range){at, variables->range.end});
        if (data.start >= data.end) return;
        at = data.start;
        while (at < data.end) {
            uint64_t first = at + -at % WORD_BYTES, bytes = first < data.end ? data.end - first : 0;
            size_t count = image_read(finder->image, first, words,
                                      bytes < sizeof words ? bytes : sizeof words) /
                           WORD_BYTES;
            at = count ? first : data.end;
            for (size_t i = 0; i < count; i = (at - first + WORD_BYTES - 1) / WORD_BYTES) {
                at = first + i * WORD_BYTES;
                at = may_point_to_block(finder->heap, words[i])
                         ? claim_variable_at(finder, variables, at)
                         : at + WORD_BYTES;
            }
        }
    }
}

static void claim_static_data(struct root_finder *finder, const struct loaded_module *module) {
    const char *file = file_name(module->record->path);
    char *name = text_format("static data of %s", file);
    struct root unnamed = {name, NULL, ROOT_GLOBAL, module->record->bias, true};
    uint32_t rest = is_owner(finder->heap, module) ? NO_ROOT : add_root(finder, unnamed);
    free(name);
    for (size_t i = 0; i < module->writable.count; i++) {
        struct address_range range = module->writable.items[i];
        if (rest != NO_ROOT)
            claim_variables(finder, &(struct variables){module, range, ROOT_GLOBAL, file});
        // The loader allocates from the rest of its last page.
        if (i + 1 == module->writable.count) range.end += -range.end % PAGE_BYTES;
        claim(finder, range, rest);
    }
}

// Storage that was allocated on demand is taken only where it fits in a block: the DTV of a thread
// that has not run since a dlclose still lists the old module's.
static struct address_range storage_of(const struct root_finder *finder,
                                       const struct tls_module *tls, uint64_t descriptor) {
    uint64_t start = tls_address_in(finder->image, tls, descriptor);
    struct address_range range = {start, start + tls->module->tls_bytes};
    const struct block *block = block_around(finder->heap, start);
    bool fits = tls->offset_bytes ? range.end <= descriptor
                                  : block && range.end <= block->start + block->bytes;
    return start && fits ? range : (struct address_range){0};
}

static void claim_thread_storage(struct root_finder *finder, const tls_modules *modules,
                                 uint64_t descriptor, const char *place) {
    for (size_t i = 0; i < modules->count; i++) {
        const struct loaded_module *module = modules->items[i].module;
        struct address_range range = storage_of(finder, &modules->items[i], descriptor);
        if (is_owner(finder->heap, module)) {
            claim(finder, range, NO_ROOT);
        } else if (range.start < range.end) {
            claim_variables(finder, &(struct variables){module, range, ROOT_TLS, place});
            char *name = text_format("unnamed storage of %s", file_name(module->record->path));
            claim_for_thread(
                finder, range,
                add_root(finder, (struct root){name, place, ROOT_TLS, range.start, false}));
            free(name);
        }
    }
    uint64_t self;
    if (!module_of_libc(finder->modules) && !thread_stack_block(finder->image, descriptor).end)
        return;
    if (image_read_word(finder->image, descriptor, &self) && self == descriptor)
        claim_for_thread(finder, (struct address_range){descriptor, descriptor + DESCRIPTOR_BYTES},
                         add_root(finder, (struct root){"pthread keys and descriptor", place,
                                                        ROOT_TLS, descriptor, false}));
}

static char *place_of(const struct image *image, const struct image_thread *thread) {
    if (thread->tid == image->pid) return text_copy("main thread");
    return *thread->name ? text_format("thread %u (%s)", thread->tid, thread->name)
                         : text_format("thread %u", thread->tid);
}

static void tell_of_unwalked_stacks(const struct root_finder *finder) {
    enum { MOST_NAMED = 5 };
    size_t count = finder->unwalked_threads.count;
    char *notice = text_format("For %zu of %zu threads the stack could not be walked to its start, "
                               "as happens on a fiber or in code without unwind tables: ",
                               count, finder->image->threads.count);
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        text_append(&notice, "%s%s", i ? ", " : "", finder->unwalked_threads.items[i]);
    if (count > MOST_NAMED) text_append(&notice, " and %zu more", count - MOST_NAMED);
    text_append(&notice, ". All of such a stack is a root, so its dead frames may hide leaks.");
    PUSH(finder->roots->notices, intern(&finder->roots->strings, notice));
    finder->roots->has_dead_memory = true;
    free(notice);
}

static void claim_running_threads(struct root_finder *finder) {
    const struct image *image = finder->image;
    tls_modules modules = tls_find_modules(image, finder->modules);
    struct stack_walker *walker = stack_walker_open(image, finder->modules);
    for (size_t i = 0; i < image->threads.count; i++) {
        const struct image_thread *thread = &image->threads.items[i];
        char *place = place_of(image, thread);
        claim_thread_storage(finder, &modules, thread->thread_pointer, place);
        claim_stack(finder, walker, thread, place);
        free(place);
    }
    stack_walker_close(walker);
    free(modules.items);
}

// glibc keeps their stacks for later threads, each with its DTV.
static void claim_ended_threads(struct root_finder *finder) {
    ended_threads ended = threads_find_ended(finder->image, finder->modules);
    for (size_t i = 0; i < ended.count; i++) {
        const struct ended_thread *thread = &ended.items[i];
        uint64_t dtv = thread->descriptor + DESCRIPTOR_DTV_OFFSET;
        struct address_range kept = {dtv, thread->awaits_join ? thread->stack_block.end
                                                              : dtv + WORD_BYTES};
        const char *name = thread->awaits_join ? "descriptor awaiting a join" : "cached descriptor";
        claim(finder, kept,
              add_root(finder,
                       (struct root){name, "ended thread", ROOT_TLS, thread->descriptor, false}));
        claim(finder, thread->stack_block, NO_ROOT);
    }
    free(ended.items);
}

// A program may fill anonymous memory and then protect it. The kernel's own pages begin with "[v".
static bool may_hold_pointers(const struct region *region) {
    if (!region->is_readable) return false;
    const char *path = region->path;
    return region->is_writable || !path || (path[0] == '[' && path[1] != 'v') ||
           starts_with(path, "/dev/zero") || starts_with(path, "/memfd:");
}

static void claim_mapping(struct root_finder *finder, const struct region *region) {
    char *name = region->path ? text_copy(region->path)
                              : text_format("anonymous at 0x%" PRIx64, region->start);
    claim(finder, (struct address_range){region->start, region->end},
          add_root(finder, (struct root){name, NULL, ROOT_MAPPING, region->start, false}));
    free(name);
}

static void add_allocators_blocks(struct root_finder *finder) {
    const struct heap *heap = finder->heap;
    if (!heap->allocators_blocks.count) return;
    uint32_t root = add_root(finder, (struct root){"the allocator's own objects", heap->allocator,
                                                   ROOT_GLOBAL, 0, false});
    for (size_t i = 0; i < heap->allocators_blocks.count; i++)
        PUSH(finder->roots->words, (struct root_word){heap->allocators_blocks.items[i], root});
}

void roots_find(struct roots *roots, const struct image *image, const loaded_modules *modules,
                const struct heap *heap, const struct search *search) {
    struct root_finder finder = {.roots = roots,
                                 .image = image,
                                 .modules = modules,
                                 .heap = heap,
                                 .names = module_names_open(image, modules, search)};
    claim_running_threads(&finder);
    for (size_t i = 0; i < heap->owned.count; i++) claim(&finder, heap->owned.items[i], NO_ROOT);
    claim_ended_threads(&finder);
    for (size_t i = 0; i < modules->count; i++) claim_static_data(&finder, &modules->items[i]);
    for (size_t i = 0; i < image->regions.count; i++)
        if (may_hold_pointers(&image->regions.items[i]))
            claim_mapping(&finder, &image->regions.items[i]);
    add_allocators_blocks(&finder);
    settle_claims(&finder);
    if (finder.unwalked_threads.count) tell_of_unwalked_stacks(&finder);
    free((void *)finder.unwalked_threads.items);
    module_names_close(finder.names);
}

void roots_free(struct roots *roots) {
    free(roots->list.items);
    free(roots->ranges.items);
    free(roots->words.items);
    free((void *)roots->notices.items);
    string_pool_free(&roots->strings);
    *roots = (struct roots){0};
}
