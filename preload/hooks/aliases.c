// libc's other ways into the allocator, which pass by the hooks of hooks.c. Each hook here is one
// jump, along a route that its first call chooses, and which leads through one of those hooks
// exactly once.
#include "preload/hooks/prepare.h"
#include "preload/runtime/lookup.h"
#include "unwind/elf/modules.h"
#include "unwind/elf/symbols.h"

#include <dlfcn.h>
#include <malloc.h>

// Each takes at most two words, in registers, so one type of function passes them on.
typedef void *function(uintptr_t first, uintptr_t second);

// The hook has another name in C, where libc's own declaration would clash with this type.
#define HOOK(name, choice)                                                 \
    HS_EXPORT function hook_##name __asm__(#name);                         \
    static function first_##name, *route_##name = first_##name;            \
    HS_COLD static function *choose_##name(void) {                         \
        function *route = (choice);                                        \
        HS_STORE(route_##name, route, RELAXED);                            \
        return route;                                                      \
    }                                                                      \
    HS_COLD static void *first_##name(uintptr_t first, uintptr_t second) { \
        return choose_##name()(first, second);                             \
    }                                                                      \
    void *hook_##name(uintptr_t first, uintptr_t second) {                 \
        return route_##name(first, second);                                \
    }

// Whether the allocator has the alias, and nothing beneath our hooks calls it. A wrapper of libc's
// allocator does, as libc_malloc_debug does, for blocks that are counted already.
static bool is_entry_to_allocator(const char *alias, const char *name) {
    const struct link_map *module = hs_look_up_module(RTLD_NEXT, alias);
    const char *const names[] = {name, "malloc", "calloc", "realloc", "free"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (hs_look_up_module(RTLD_NEXT, names[i]) != module) return false;
    return module && !hs_symbols_refers_to(module, alias);
}

// It leads to our own hook, and not to the first of that name, which may be the caller. Where the
// hooks are not exported, the linker has found it.
static function *route_of_alias(const char *alias, const char *name, void *local_hook) {
    struct hs_image ours;
    if (!is_entry_to_allocator(alias, name) || !hs_image_at((uintptr_t)route_of_alias, &ours))
        return (function *)hs_look_up(RTLD_NEXT, alias);
    return (function *)(local_hook ? local_hook : hs_symbols_defined(ours.map, name));
}

#define ALIASES(X)               \
    X(__libc_malloc, malloc)     \
    X(__libc_calloc, calloc)     \
    X(__libc_realloc, realloc)   \
    X(__libc_free, free)         \
    X(__libc_memalign, memalign) \
    X(__libc_valloc, valloc)     \
    X(__libc_pvalloc, pvalloc)   \
    X(cfree, free)

#define ALIAS(alias, name) \
    HOOK(alias, route_of_alias(#alias, #name, HS_ATTACHES ? (void *)(name) : NULL))
ALIASES(ALIAS)

// libc's strdup calls malloc. An allocator's own need not, and mimalloc's does not, so libc's takes
// its place. Only a NULL string, which mimalloc allows, still goes to the allocator's.
struct copier {
    function *next, *libcs; // always callable, for a thread that sees the new route first
};

static function *route_of_copier(const char *name, struct copier *copier, function *by_libc) {
    function *next = (function *)hs_look_up(RTLD_NEXT, name),
             *libcs = (function *)hs_look_up_in_libc(name);
    HS_STORE(copier->next, next, RELAXED);
    HS_STORE(copier->libcs, libcs, RELAXED);
    const struct link_map *module = hs_look_up_module(RTLD_NEXT, name);
    return next != libcs && module && module == hs_look_up_module(RTLD_NEXT, "malloc") ? by_libc
                                                                                       : next;
}

#define COPIER(name)                                                       \
    static function first_##name;                                          \
    static struct copier of_##name = {first_##name, first_##name};         \
    static void *by_libc_##name(uintptr_t string, uintptr_t limit) {       \
        return (string ? of_##name.libcs : of_##name.next)(string, limit); \
    }                                                                      \
    HOOK(name, route_of_copier(#name, &of_##name, by_libc_##name))

COPIER(strdup)
COPIER(strndup)
COPIER(wcsdup)

void hs_aliases_prepare(void) {
#define CHOOSE(alias, name) choose_##alias();
    ALIASES(CHOOSE)
    choose_strdup();
    choose_strndup();
    choose_wcsdup();
}
