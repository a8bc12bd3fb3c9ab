#include "report/trace/inside.h"

#include "report/base/text.h"
#include "report/trace/registers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#ifdef __x86_64__

static const char *const malloc_functions[] = {
    "malloc",         "free",     "calloc",       "realloc",       "memalign",
    "posix_memalign", "valloc",   "pvalloc",      "aligned_alloc", "malloc_trim",
    "mallopt",        "mallinfo", "malloc_stats", "malloc_info"};

static const char *const system_names[] = {"libc.so",   "libc-2.",   "ld-",     "libpthread",
                                           "libdl",     "libm.so",   "libm-2.", "libgcc_s",
                                           "libstdc++", "libunwind", "[vdso]"};

bool range_holds(struct address_range range, uint64_t address) {
    return address >= range.start && address < range.end;
}

bool any_holds(const address_ranges *ranges, uint64_t address) {
    for (size_t i = 0; i < ranges->count; i++)
        if (range_holds(ranges->items[i], address)) return true;
    return false;
}

struct malloc_bounds {
    struct address_range exported;
    struct address_range whole;
};

static void add_malloc_function(const struct exported_symbol *symbol, void *data) {
    struct address_range *range = &((struct malloc_bounds *)data)->exported;
    for (size_t i = 0; i < COUNT_OF(malloc_functions); i++)
        if (!strcmp(symbol->name, malloc_functions[i]))
            *range = (struct address_range){MIN(range->start, symbol->range.start),
                                            MAX(range->end, symbol->range.end)};
}

// Some of these are defined in malloc.c, among its static functions.
static void add_neighbour(const struct exported_symbol *symbol, void *data) {
    struct malloc_bounds *bounds = data;
    const char *name = symbol->name;
    if (!symbol->is_function || strstr(name, "morecore") || strstr(name, "mall")) return;
    if (symbol->range.end <= bounds->exported.start)
        bounds->whole.start = MAX(bounds->whole.start, symbol->range.end);
    if (symbol->range.start >= bounds->exported.end)
        bounds->whole.end = MIN(bounds->whole.end, symbol->range.start);
}

// The static functions have no symbols, but lie between the exports of the files on either side.
static struct address_range find_glibc_malloc(const struct image *image,
                                              const struct loaded_module *libc) {
    struct malloc_bounds bounds = {{UINT64_MAX, 0}, {libc->record->start, libc->record->end}};
    module_visit_exports(image, libc, add_malloc_function, &bounds);
    module_visit_exports(image, libc, add_neighbour, &bounds);
    return bounds.exported.end ? bounds.whole : (struct address_range){0};
}

static bool is_system(const struct image *image, uint64_t address) {
    const struct region *region = image_region_at(image, address);
    for (size_t i = 0; region && region->path && i < COUNT_OF(system_names); i++)
        if (starts_with(file_name(region->path), system_names[i])) return true;
    return false;
}

void code_map_open(struct code_map *map, const struct image *image) {
    *map = (struct code_map){.modules = modules_find(image)};
    map->walker = stack_walker_open(image, &map->modules);
    const struct loaded_module *libc = module_of_libc(&map->modules),
                               *library = module_of_library(&map->modules);
    if (libc) map->glibc_malloc = find_glibc_malloc(image, libc);
    for (size_t i = 0; i < map->modules.count; i++) {
        const struct loaded_module *module = &map->modules.items[i];
        struct address_range range = {module->record->start, module->record->end};
        if (module == library)
            PUSH(map->library, range);
        else if (module == libc || is_system(image, range.start))
            PUSH(map->system, range);
        else if (!module->is_program && module_export(image, module, "malloc").end)
            PUSH(map->allocators, range);
    }
}

void code_map_close(struct code_map *map) {
    if (map->walker) stack_walker_close(map->walker);
    modules_free(&map->modules);
    free(map->allocators.items);
    free(map->library.items);
    free(map->system.items);
    *map = (struct code_map){0};
}

static enum place place_of_code(const struct code_map *map, uint64_t pc) {
    if (range_holds(map->glibc_malloc, pc)) return IN_GLIBC_MALLOC;
    if (any_holds(&map->library, pc)) return IN_LIBRARY;
    return any_holds(&map->allocators, pc) ? IN_OTHER_ALLOCATOR : OUTSIDE;
}

static bool is_asleep(const struct traced_thread *thread) {
    uint64_t call = thread->registers.orig_rax;
    return thread_was_blocked(thread) &&
           (call == SYS_futex || call == SYS_nanosleep || call == SYS_clock_nanosleep ||
            call == SYS_restart_syscall);
}

// A frame that has called back into the program, as a thread's start does, is not at work. Nor is
// another allocator's thread that sleeps.
enum place place_of(struct code_map *map, const struct traced_thread *thread) {
    if (range_holds(map->glibc_malloc, thread->registers.rip)) return IN_GLIBC_MALLOC;
    uint64_t registers[REGISTER_COUNT];
    general_registers_of(thread, registers);
    struct stack_trace trace = stack_walk(map->walker, registers);
    enum place place = OUTSIDE;
    bool has_called_back = false, is_idle = is_asleep(thread);
    for (size_t i = 0; i < trace.frames.count; i++) {
        const struct stack_frame *frame = &trace.frames.items[i];
        enum place here = place_of_code(map, frame->pc);
        if (here == OUTSIDE && !any_holds(&map->system, frame->pc)) has_called_back = true;
        if (here == IN_GLIBC_MALLOC ||
            (!has_called_back && !(here == IN_OTHER_ALLOCATOR && is_idle)))
            place = MAX(place, here);
        if (frame->is_signal_return) has_called_back = is_idle = false;
    }
    free(trace.frames.items);
    return place;
}

#endif
