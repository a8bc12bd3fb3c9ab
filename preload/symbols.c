#include "preload/symbols.h"

#include "preload/lookup.h"
#include "unwind/modules.h"

#include <dlfcn.h>
#include <sys/mman.h>

struct symbols {
    ElfW(Sym) *entries;
    const char *names;
    uint32_t count; // takes in all the imports, and with DT_HASH the exports too
};

// The loader relocates these entries in place, except where the dynamic section is read-only.
static void *dynamic_entry(const struct link_map *map, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (void *)(entry->d_un.d_ptr +
                            (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    return NULL;
}

struct relocations {
    const ElfW(Rela) *first;
    const ElfW(Rela) *end;
};

// Those that may name a symbol: of the PLT, or else of data.
static struct relocations relocations_of(const struct link_map *map, bool of_plt) {
    const ElfW(Rela) *start = dynamic_entry(map, of_plt ? DT_JMPREL : DT_RELA);
    struct relocations relocations = {start, start};
    for (const ElfW(Dyn) *entry = map->l_ld; start && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == (of_plt ? DT_PLTRELSZ : DT_RELASZ))
            relocations.end = start + entry->d_un.d_val / sizeof *start;
        if (entry->d_tag == DT_RELACOUNT && !of_plt) relocations.first = start + entry->d_un.d_val;
    }
    return relocations;
}

static uint32_t symbols_relocated(const struct link_map *map) {
    uint32_t count = 1;
    for (int of_plt = 0; of_plt < 2; of_plt++)
        for (struct relocations rest = relocations_of(map, of_plt); rest.first < rest.end;
             rest.first++)
            if (ELF64_R_SYM(rest.first->r_info) >= count)
                count = (uint32_t)ELF64_R_SYM(rest.first->r_info) + 1;
    return count;
}

static struct symbols symbols_of(const struct link_map *map) {
    const uint32_t *hash = dynamic_entry(map, DT_HASH);
    if (!hash) hash = dynamic_entry(map, DT_GNU_HASH);
    struct symbols symbols = {dynamic_entry(map, DT_SYMTAB), dynamic_entry(map, DT_STRTAB), 0};
    if (hash && symbols.entries && symbols.names) symbols.count = hash[1];
    // The GNU table of a module that exports nothing does not count its imports.
    if (symbols.count == 1) symbols.count = symbols_relocated(map);
    return symbols;
}

bool hs_symbols_imported(const struct link_map *map, hs_symbol_test *test) {
    while (map->l_prev) map = map->l_prev;
    for (; map; map = map->l_next) {
        struct symbols symbols = symbols_of(map);
        for (uint32_t i = 1; i < symbols.count; i++)
            if (symbols.entries[i].st_shndx == SHN_UNDEF &&
                test(symbols.names + symbols.entries[i].st_name))
                return true;
    }
    return false;
}

const void *hs_symbols_binding(const struct link_map *map, const char *name) {
    struct symbols symbols = symbols_of(map);
    for (int of_plt = 0; symbols.count && of_plt < 2; of_plt++) {
        for (struct relocations rest = relocations_of(map, of_plt); rest.first < rest.end;
             rest.first++) {
            const ElfW(Sym) *symbol = &symbols.entries[ELF64_R_SYM(rest.first->r_info)];
            if (symbol->st_shndx == SHN_UNDEF && strcmp(symbols.names + symbol->st_name, name) == 0)
                return *(const void *const *)(map->l_addr + rest.first->r_offset);
        }
    }
    return NULL;
}

static void *address_if_named(const struct link_map *map, struct symbols symbols, uint32_t i,
                              const char *name) {
    const ElfW(Sym) *symbol = &symbols.entries[i];
    if (symbol->st_shndx == SHN_UNDEF || strcmp(symbols.names + symbol->st_name, name) != 0)
        return NULL;
    return (void *)(map->l_addr + symbol->st_value);
}

// After its four counts, a GNU hash table has a Bloom filter, the first symbol of each bucket, and
// each symbol's hash, whose lowest bit marks the last of a bucket.
void *hs_symbols_defined(const struct link_map *map, const char *name) {
    struct symbols symbols = symbols_of(map);
    const uint32_t *table = dynamic_entry(map, DT_GNU_HASH);
    void *address = NULL;
    for (uint32_t i = 1; !table && !address && i < symbols.count; i++)
        address = address_if_named(map, symbols, i, name);
    if (!table || !symbols.count || !table[0]) return address;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++) hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(uintptr_t) / sizeof *table),
                   *hashes = buckets + table[0];
    for (uint32_t i = buckets[hash % table[0]]; i && !address;
         i = hashes[i - table[1]] & 1 ? 0 : i + 1)
        if ((hashes[i - table[1]] | 1) == (hash | 1))
            address = address_if_named(map, symbols, i, name);
    return address;
}

void *hs_look_up_unlikely(void *scope, const char *name) {
    struct hs_image ours;
    if (!hs_image_at((uintptr_t)hs_look_up_unlikely, &ours)) return hs_look_up(scope, name);
    const struct link_map *map = ours.map;
    while (scope != RTLD_NEXT && map->l_prev) map = map->l_prev;
    for (map = scope == RTLD_NEXT ? map->l_next : map; map; map = map->l_next)
        if (hs_symbols_defined(map, name)) return hs_look_up(scope, name);
    return NULL;
}

// The loader passes over a symbol whose value is zero.
void hs_symbols_withdraw(hs_symbol_test *test) {
    struct hs_image image;
    if (!hs_image_at((uintptr_t)hs_symbols_withdraw, &image) ||
        hs_symbols_imported(image.map, test))
        return;
    struct symbols symbols = symbols_of(image.map);
    const ElfW(Phdr) *segment = hs_image_segment_at(&image, (uintptr_t)symbols.entries);
    if (!segment || segment->p_flags != PF_R) return;
    uintptr_t start = (uintptr_t)symbols.entries & -hs_auxiliary(AT_PAGESZ);
    size_t bytes = (uintptr_t)(symbols.entries + symbols.count) - start;
    bool is_writable = false;
    for (uint32_t i = 1; i < symbols.count; i++) {
        if (!symbols.entries[i].st_value || !test(symbols.names + symbols.entries[i].st_name))
            continue;
        if (!is_writable && HS_SYSCALL(mprotect, start, bytes, PROT_READ | PROT_WRITE) < 0) return;
        is_writable = true;
        HS_STORE(symbols.entries[i].st_value, 0, RELAXED);
    }
    if (is_writable) HS_SYSCALL(mprotect, start, bytes, PROT_READ);
}
