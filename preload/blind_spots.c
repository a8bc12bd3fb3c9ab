#include "preload/blind_spots.h"

#include "preload/environment.h"
#include "preload/self.h"
#include "unwind/modules.h"

#include <dlfcn.h>
#include <sys/auxv.h>

enum { GO_BUILD_ID_NOTE = 4 };

static uint32_t notices;
static const char *shadowing_path;

static bool is_ours(const void *address) {
    struct hs_code code;
    return hs_modules_find_code((uintptr_t)address, &code) && code.is_profiler;
}

// A program that takes malloc's address has a stub by that name, which still leads to us.
static void find_shadowing_allocator(void) {
    void *first = hs_look_up(RTLD_DEFAULT, "malloc");
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    struct hs_code code;
    if (is_ours(first) || !dladdr1(first, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        symbol->st_shndx == SHN_UNDEF || !hs_modules_find_code((uintptr_t)first, &code))
        return;
    notices |= code.path[0] ? HS_NOTICE_ALLOCATOR_AHEAD : HS_NOTICE_ALLOCATOR_IN_PROGRAM;
    if (code.path[0]) shadowing_path = code.path;
}

// The loader relocates these entries in place, except where the dynamic section is read-only.
static const void *dynamic_entry(const struct link_map *map, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr +
                                  (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    return NULL;
}

// The second word of either hash table is a count of symbols that takes in all the imports.
static bool imports_jemalloc_api(const struct link_map *map) {
    const uint32_t *hash = dynamic_entry(map, DT_HASH);
    if (!hash) hash = dynamic_entry(map, DT_GNU_HASH);
    const ElfW(Sym) *symbols = dynamic_entry(map, DT_SYMTAB);
    const char *names = dynamic_entry(map, DT_STRTAB);
    for (uint32_t i = 1; hash && symbols && names && i < hash[1]; i++) {
        const char *name = names + symbols[i].st_name;
        const char *const api[] = {"mallocx", "rallocx", "xallocx", "dallocx", "sdallocx"};
        for (size_t j = 0; symbols[i].st_shndx == SHN_UNDEF && j < sizeof api / sizeof *api; j++)
            if (strcmp(name, api[j]) == 0) return true;
    }
    return false;
}

static void find_jemalloc_api(const struct link_map *first_map) {
    void *first = hs_look_up(RTLD_DEFAULT, "mallocx");
    if (!first || is_ours(first)) return;
    for (const struct link_map *map = first_map; map; map = map->l_next)
        if (imports_jemalloc_api(map)) notices |= HS_NOTICE_JEMALLOC_API;
}

static void find_python_pools(void) {
    const char *allocator = hs_environment_get("PYTHONMALLOC");
    if (!(allocator && strncmp(allocator, "malloc", strlen("malloc")) == 0) &&
        hs_look_up(RTLD_DEFAULT, "PyObject_Malloc"))
        notices |= HS_NOTICE_PYTHON_POOLS;
}

void hs_blind_spots_find(void) {
    find_shadowing_allocator();
    find_python_pools();
    struct hs_image program;
    if (!hs_image_at(getauxval(AT_ENTRY), &program)) return;
    find_jemalloc_api(program.map);
    size_t bytes;
    if (hs_image_note(&program, "Go", GO_BUILD_ID_NOTE, &bytes)) notices |= HS_NOTICE_GO_HEAP;
}

void hs_blind_spots_record(struct hs_store *store) {
    if (shadowing_path)
        store->header->shadowing_path =
            hs_store_text(store, shadowing_path, strlen(shadowing_path));
    hs_store_notice(store, notices);
}
