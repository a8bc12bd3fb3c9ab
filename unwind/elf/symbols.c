#include "unwind/elf/symbols.h"

#include "unwind/elf/modules.h"

#include <sys/mman.h>

enum { VERSION_IS_HIDDEN = 0x8000 }; // in DT_VERSYM: name@VERSION, as opposed to name@@VERSION

// Not strcmp, which may be interposed by something that allocates.
static bool is_same(const char *one, const char *other) {
    while (*one && *one == *other) one++, other++;
    return *one == *other;
}

// The loader relocates these entries in place, except where the dynamic section is read-only.
static void *address_in(const struct link_map *map, const ElfW(Dyn) *entry) {
    return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
}

static void *dynamic_entry(const struct link_map *map, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return address_in(map, entry);
    return NULL;
}

struct hs_symbols hs_symbols_of(const struct link_map *map) {
    struct hs_symbols symbols = {.map = map};
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
        case DT_SYMTAB: symbols.entries = address_in(map, entry); break;
        case DT_STRTAB: symbols.names = address_in(map, entry); break;
        case DT_HASH: symbols.hash = address_in(map, entry); break;
        case DT_GNU_HASH: symbols.gnu_hash = address_in(map, entry); break;
        case DT_VERSYM: symbols.version_indexes = address_in(map, entry); break;
        case DT_VERDEF: symbols.versions = address_in(map, entry); break;
        default: break;
        }
    }
    return symbols.entries && symbols.names ? symbols : (struct hs_symbols){.map = map};
}

struct hs_relocations hs_relocations_of(const struct link_map *map, bool of_plt) {
    const ElfW(Rela) *start = dynamic_entry(map, of_plt ? DT_JMPREL : DT_RELA);
    struct hs_relocations relocations = {start, start};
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
        for (struct hs_relocations rest = hs_relocations_of(map, of_plt); rest.first < rest.end;
             rest.first++)
            if (ELF64_R_SYM(rest.first->r_info) >= count)
                count = (uint32_t)ELF64_R_SYM(rest.first->r_info) + 1;
    return count;
}

// Takes in all the imports, and with DT_HASH the exports too.
static uint32_t count_of(const struct hs_symbols *symbols) {
    uint32_t count = symbols->hash       ? symbols->hash[1]
                     : symbols->gnu_hash ? symbols->gnu_hash[1]
                                         : 0;
    // The GNU table of a module that exports nothing does not count its imports.
    return count == 1 ? symbols_relocated(symbols->map) : count;
}

bool hs_symbols_imported(const struct link_map *map, hs_symbol_test *test) {
    while (map->l_prev) map = map->l_prev;
    for (; map; map = map->l_next) {
        struct hs_symbols symbols = hs_symbols_of(map);
        if (symbols.gnu_hash && map->l_prev) symbols.hash = NULL; // a library's imports come first
        for (uint32_t i = 1, count = count_of(&symbols); i < count; i++)
            if (symbols.entries[i].st_shndx == SHN_UNDEF &&
                test(symbols.names + symbols.entries[i].st_name))
                return true;
    }
    return false;
}

bool hs_symbols_need_version(const struct link_map *map, const char *version) {
    const char *names = dynamic_entry(map, DT_STRTAB), *place = dynamic_entry(map, DT_VERNEED);
    while (names && place) {
        const ElfW(Verneed) *library = (const void *)place;
        const char *rest = place + library->vn_aux;
        for (int i = 0; i < library->vn_cnt; i++) {
            const ElfW(Vernaux) *need = (const void *)rest;
            if (is_same(names + need->vna_name, version)) return true;
            rest += need->vna_next;
        }
        place = library->vn_next ? place + library->vn_next : NULL;
    }
    return false;
}

// The first of the rest that names this symbol, or NULL. Moves past it.
static const ElfW(Rela) *take_named(struct hs_relocations *rest, const struct hs_symbols *symbols,
                                    const char *name) {
    while (symbols->entries && rest->first < rest->end) {
        const ElfW(Rela) *relocation = rest->first++;
        if (is_same(symbols->names + symbols->entries[ELF64_R_SYM(relocation->r_info)].st_name,
                    name))
            return relocation;
    }
    return NULL;
}

bool hs_symbols_refers_to(const struct link_map *map, const char *name) {
    struct hs_symbols symbols = hs_symbols_of(map);
    struct hs_relocations of_data = hs_relocations_of(map, false),
                          of_plt = hs_relocations_of(map, true);
    return take_named(&of_data, &symbols, name) || take_named(&of_plt, &symbols, name);
}

// A slot in the module's data is a variable, in which the program may have put anything since.
const struct link_map *hs_symbols_bound_to(const struct link_map *map, const char *name) {
    struct hs_symbols symbols = hs_symbols_of(map);
    for (int of_plt = 0; of_plt < 2; of_plt++) {
        struct hs_relocations rest = hs_relocations_of(map, of_plt);
        for (const ElfW(Rela) *slot; (slot = take_named(&rest, &symbols, name));) {
            if (symbols.entries[ELF64_R_SYM(slot->r_info)].st_shndx != SHN_UNDEF) return NULL;
            const void *target = *(const void *const *)(map->l_addr + slot->r_offset);
            struct hs_image image;
            if (target && hs_image_at((uintptr_t)target, &image) &&
                target == hs_symbols_defined(image.map, name))
                return image.map;
        }
    }
    return NULL;
}

static const char *version_at(const struct hs_symbols *symbols, unsigned index) {
    for (const char *place = symbols->versions; place && index > VER_NDX_GLOBAL;) {
        const ElfW(Verdef) *version = (const void *)place;
        if (version->vd_ndx == index)
            return symbols->names + ((const ElfW(Verdaux) *)(place + version->vd_aux))->vda_name;
        place = version->vd_next ? place + version->vd_next : NULL;
    }
    return NULL;
}

// Takes symbol `i` if it is the best so far, and tells whether none can be better.
static bool consider(const struct hs_symbols *symbols, uint32_t i, const char *name,
                     const char *version, struct hs_definition *best) {
    ElfW(Sym) *symbol = &symbols->entries[i];
    if (symbol->st_shndx == SHN_UNDEF ||
        (!symbol->st_value && ELF64_ST_TYPE(symbol->st_info) != STT_TLS) ||
        !is_same(symbols->names + symbol->st_name, name))
        return false;
    unsigned index = symbols->version_indexes ? symbols->version_indexes[i] : VER_NDX_GLOBAL;
    struct hs_definition found = {.map = symbols->map,
                                  .symbol = symbol,
                                  .address = (void *)(symbols->map->l_addr + symbol->st_value),
                                  .version = version_at(symbols, index & (VERSION_IS_HIDDEN - 1)),
                                  .is_default = !(index & VERSION_IS_HIDDEN),
                                  .is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC};
    found.is_match =
        !found.version || (version ? is_same(found.version, version) : found.is_default);
    if (found.is_match || found.is_default || !best->map) *best = found;
    return found.is_match;
}

struct hs_symbol_name hs_symbol_name(const char *text) {
    uint32_t hash = 5381;
    for (const char *letter = text; *letter; letter++) hash = hash * 33 + (unsigned char)*letter;
    return (struct hs_symbol_name){text, hash};
}

// After its four counts, a GNU hash table has a Bloom filter, the first symbol of each bucket, and
// each symbol's hash, whose lowest bit marks the last of a bucket.
struct hs_definition hs_symbols_find(const struct hs_symbols *symbols,
                                     const struct hs_symbol_name *name, const char *version) {
    struct hs_definition best = {0};
    const uint32_t *table = symbols->gnu_hash;
    for (uint32_t i = 1; !table && symbols->hash && i < symbols->hash[1]; i++)
        if (consider(symbols, i, name->text, version, &best)) break;
    if (!table || !table[0]) return best;
    uint32_t hash = name->hash;
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(uintptr_t) / sizeof *table),
                   *hashes = buckets + table[0];
    for (uint32_t i = buckets[hash % table[0]]; i; i = hashes[i - table[1]] & 1 ? 0 : i + 1)
        if ((hashes[i - table[1]] | 1) == (hash | 1) &&
            consider(symbols, i, name->text, version, &best))
            break;
    return best;
}

void *hs_symbols_defined(const struct link_map *map, const char *name) {
    struct hs_symbols symbols = hs_symbols_of(map);
    const struct hs_symbol_name hashed = hs_symbol_name(name);
    return hs_symbols_find(&symbols, &hashed, NULL).address;
}

// The loader passes over a symbol whose value is zero.
void hs_symbols_withdraw(hs_symbol_test *test) {
    struct hs_image image;
    if (!hs_image_at((uintptr_t)hs_symbols_withdraw, &image) ||
        hs_symbols_imported(image.map, test))
        return;
    struct hs_symbols symbols = hs_symbols_of(image.map);
    uint32_t count = count_of(&symbols);
    const ElfW(Phdr) *segment = hs_image_segment_at(&image, (uintptr_t)symbols.entries);
    if (!segment || segment->p_flags != PF_R) return;
    uintptr_t start = (uintptr_t)symbols.entries & -hs_auxiliary(AT_PAGESZ);
    size_t bytes = (uintptr_t)(symbols.entries + count) - start;
    bool is_writable = false;
    for (uint32_t i = 1; i < count; i++) {
        if (!symbols.entries[i].st_value || !test(symbols.names + symbols.entries[i].st_name))
            continue;
        if (!is_writable && HS_SYSCALL(mprotect, start, bytes, PROT_READ | PROT_WRITE) < 0) return;
        is_writable = true;
        HS_STORE(symbols.entries[i].st_value, 0, RELAXED);
    }
    if (is_writable) HS_SYSCALL(mprotect, start, bytes, PROT_READ);
}
