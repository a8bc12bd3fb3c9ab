#include "preload/runtime/lookup.h"

#include "unwind/elf/symbols.h"

#include <dlfcn.h>
#include <errno.h>

// From hs_self to glibc's pointer to the thread's dlerror: the same in every thread, or zero if it
// is not known. Any call of the dl family frees that error, and a message that the host still
// holds.
static uintptr_t dlerror_offset;

static void *swap_dlerror(void *replacement) {
    uintptr_t offset = HS_LOAD(dlerror_offset, RELAXED);
    if (!offset) return NULL;
    void *volatile *place = (void *volatile *)((uintptr_t)&hs_self + offset), *before = *place;
    *place = replacement;
    return before;
}

// The first call takes the message, and the second frees it.
static void clear_dlerror(void) {
    if (dlerror()) dlerror();
}

struct hs_libc_call hs_enter_libc(void) {
    struct hs_libc_call libc_call = {errno, hs_self.mode, swap_dlerror(NULL)};
    hs_set_mode(HS_IN_LIBC);
    hs_buffer_close(&hs_self.buffer);
    return libc_call;
}

void hs_leave_libc(struct hs_libc_call libc_call) {
    void *ours = swap_dlerror(libc_call.hosts_dlerror);
    if (ours) {
        swap_dlerror(ours);
        clear_dlerror();
        swap_dlerror(libc_call.hosts_dlerror);
    }
    hs_set_mode(libc_call.mode);
    errno = libc_call.hosts_errno;
}

// The first modules, as far as libc. Start-up looks in each of them some fifty times.
static struct hs_symbols first_modules[16], libc;
static const struct link_map *our_map;  // NULL unless it comes ahead of libc
static const struct link_map *next_map; // after ours if we come ahead of libc, else the first

// Threads that race here store the same values. No module ahead of libc is ever unloaded.
static bool find_libc(void) {
    static bool is_found;
    if (HS_LOAD(is_found, ACQUIRE)) return true;
    const struct link_map *map = _r_debug.r_map, *next = map;
    struct hs_symbols *kept = first_modules;
    for (; map && !(map->l_prev && hs_symbols_defined(map, "gnu_get_libc_version"));
         map = map->l_next) {
        if (map->l_ld == _DYNAMIC) next = (our_map = map)->l_next;
        if (kept < first_modules + sizeof first_modules / sizeof *first_modules)
            *kept++ = hs_symbols_of(map);
    }
    if (!map) return false;
    next_map = HS_ATTACHES ? next->l_next : next; // as if we had been preloaded
    libc = hs_symbols_of(map);
    HS_STORE(is_found, true, RELEASE);
    return true;
}

static struct hs_definition find_in(const struct link_map *map, const struct hs_symbol_name *name,
                                    const char *version) {
    if (map == libc.map) return hs_symbols_find(&libc, name, version);
    for (size_t i = 0; i < sizeof first_modules / sizeof *first_modules && first_modules[i].map;
         i++)
        if (first_modules[i].map == map) return hs_symbols_find(&first_modules[i], name, version);
    struct hs_symbols symbols = hs_symbols_of(map);
    return hs_symbols_find(&symbols, name, version);
}

// A library that gives one of libc's names a version of its own serves only those linked with it.
static bool is_asked_for(const char *version) {
    for (const struct link_map *map = _r_debug.r_map; map != libc.map; map = map->l_next)
        if (hs_symbols_need_version(map, version)) return true;
    return false;
}

// We ask for libc's default version. Each function that we hook has only that one.
static struct hs_definition search(void *scope, const char *name) {
    if (!find_libc() || (scope != RTLD_NEXT && scope != RTLD_DEFAULT))
        return (struct hs_definition){0};
    const struct hs_symbol_name hashed = hs_symbol_name(name);
    struct hs_definition last = find_in(libc.map, &hashed, NULL);
    const struct link_map *map = scope == RTLD_NEXT ? next_map : _r_debug.r_map;
    for (; map != libc.map; map = map->l_next) {
        struct hs_definition found = find_in(map, &hashed, last.version);
        if (found.is_match || (found.is_default && is_asked_for(found.version))) return found;
    }
    return last;
}

void *hs_look_up(void *scope, const char *name) {
    struct hs_definition found = search(scope, name);
    if (found.is_function) return found.address;
    if (HS_ATTACHES) return NULL; // the loader might answer with the executable's stub
    struct hs_libc_call libc_call = hs_enter_libc();
    void *address = found.version ? dlvsym(scope, name, found.version) : dlsym(scope, name);
    if (!address) clear_dlerror();
    hs_leave_libc(libc_call);
    return address;
}

struct hs_definition hs_look_up_first(const char *name) {
    return search(RTLD_DEFAULT, name);
}

void *hs_look_up_unlikely(void *scope, const char *name) {
    if (!find_libc() || (!our_map && !HS_ATTACHES)) return hs_look_up(scope, name);
    const struct link_map *map = scope == RTLD_NEXT ? next_map : _r_debug.r_map;
    const struct hs_symbol_name hashed = hs_symbol_name(name);
    for (; map; map = map->l_next) {
        void *address = find_in(map, &hashed, NULL).address;
        if (address) return HS_ATTACHES ? address : hs_look_up(scope, name);
    }
    return NULL;
}

const struct link_map *hs_look_up_module(void *scope, const char *name) {
    return search(scope, name).map;
}

void *hs_look_up_in_libc(const char *name) {
    const struct hs_symbol_name hashed = hs_symbol_name(name);
    return find_libc() ? find_in(libc.map, &hashed, NULL).address : NULL;
}

void hs_find_dlerror(void) {
    const char *name = "__libc_dlerror_result"; // since glibc 2.34
    void *place = hs_look_up_in_libc(name) ? hs_look_up(RTLD_NEXT, name) : NULL;
    if (place) HS_STORE(dlerror_offset, (uintptr_t)place - (uintptr_t)&hs_self, RELAXED);
}
