#include "preload/hooks/blind_spots.h"

#include "preload/runtime/lookup.h"
#include "preload/runtime/process.h"
#include "unwind/elf/modules.h"
#include "unwind/elf/symbols.h"

#include <dlfcn.h>

enum { GO_BUILD_ID_NOTE = 4 };

static const struct link_map *our_map;
static size_t modules_at_start; // from ours on

static bool is_ours(const void *address) {
    struct hs_code code;
    return hs_modules_find_code((uintptr_t)address, &code) && code.is_profiler;
}

static void find_shadowing_allocator(void) {
    const struct link_map *first = hs_look_up_module(RTLD_DEFAULT, "malloc");
    struct hs_code code;
    if (!first || first->l_ld == _DYNAMIC || (HS_ATTACHES && first->l_prev) ||
        !hs_modules_find_code((uintptr_t)hs_symbols_defined(first, "malloc"), &code))
        return;
    hs_process.blind_spots |=
        code.path[0] ? HS_NOTICE_ALLOCATOR_AHEAD : HS_NOTICE_ALLOCATOR_IN_PROGRAM;
    if (code.path[0]) hs_process.shadowing_path = code.path;
}

bool hs_is_jemalloc_function(const char *name) {
    if (name[0] == 's' && name[1] == 'd') name++;
    return name[0] && name[1] == 'a' && strchr("mrxd", name[0]) && strcmp(name + 1, "allocx") == 0;
}

// tcmalloc and mimalloc have dozens of names each for allocating and freeing.
static bool is_prefixed_function(const char *name) {
    if (strncmp(name, "tc_", 3) != 0 && strncmp(name, "mi_", 3) != 0) return false;
    const char *const verbs[] = {"malloc", "calloc",   "zalloc", "realloc", "memalign",      "new",
                                 "free",   "heap_new", "delete", "strdup",  "posix_memalign"};
    if (strstr(name, "_size") && !strstr(name, "_sized")) return false; // these only ask
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (strncmp(name + 3, verbs[i], strlen(verbs[i])) == 0) return true;
    return false;
}

// They also have some that glibc lacks. A hook would displace any other function of such a name.
static bool is_borrowed_function(const char *name) {
    const char *const names[] = {"reallocf",        "reallocarr",   "vfree",
                                 "_aligned_malloc", "__libc_cfree", "__posix_memalign"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (name[0] != names[i][0] || strcmp(name, names[i]) != 0) continue;
        const struct link_map *allocator = hs_look_up_module(RTLD_NEXT, "malloc");
        return allocator && hs_symbols_defined(allocator, name);
    }
    return false;
}

static bool is_unhooked_function(const char *name) {
    return is_prefixed_function(name) || is_borrowed_function(name);
}

// A weak import of a function that nothing defines is no blind spot.
static void find_own_apis(const struct link_map *first_map) {
    void *first = hs_look_up_unlikely(RTLD_DEFAULT, "mallocx");
    bool is_hooked =
        HS_ATTACHES ? hs_look_up(RTLD_NEXT, "mallocx") != NULL : first && is_ours(first);
    if (first && !is_hooked && hs_symbols_imported(first_map, hs_is_jemalloc_function))
        hs_process.blind_spots |= HS_NOTICE_JEMALLOC_API;
    if ((hs_look_up_unlikely(RTLD_NEXT, "tc_malloc") ||
         hs_look_up_unlikely(RTLD_NEXT, "mi_malloc")) &&
        hs_symbols_imported(first_map, is_unhooked_function))
        hs_process.blind_spots |= HS_NOTICE_PREFIXED_API;
}

void hs_blind_spots_find(void) {
    // What another constructor has loaded by now may be unloaded, so only our own link is kept.
    struct hs_image ours;
    if (hs_image_at((uintptr_t)hs_blind_spots_find, &ours)) our_map = ours.map;
    for (const struct link_map *map = our_map; map; map = map->l_next) modules_at_start++;
    find_shadowing_allocator();
    struct hs_image program;
    if (!hs_image_at(hs_auxiliary(AT_ENTRY), &program)) return;
    find_own_apis(program.map);
    size_t bytes;
    if (hs_image_note(&program, "Go", GO_BUILD_ID_NOTE, &bytes))
        hs_process.blind_spots |= HS_NOTICE_GO_HEAP;
}

#if !HS_ATTACHES // which finds these as it binds
static bool bypasses_us(const struct link_map *map) {
    const char *const names[] = {"malloc", "calloc", "realloc", "free"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const struct link_map *target = hs_symbols_bound_to(map, names[i]);
        if (target && target != our_map && target != map && target->l_prev) return true;
    }
    return false;
}

// While the loader runs destructors it keeps every module loaded, so its list is safe to read.
__attribute__((destructor)) static void find_deep_bound_libraries(void) {
    if (hs_process.blind_spots & HS_NOTICE_ALLOCATOR_AHEAD || !hs_process_is_profiled()) return;
    size_t place = 0;
    for (const struct link_map *map = our_map; map; map = map->l_next)
        if (place++ >= modules_at_start && bypasses_us(map))
            hs_store_notice(&recorder->store, HS_NOTICE_DEEP_BOUND);
}
#endif
