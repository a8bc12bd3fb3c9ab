// Dynamic symbol tables as they lie in memory: what other modules import, and what we export.
#ifndef HEAPSIEVE_UNWIND_ELF_SYMBOLS_H
#define HEAPSIEVE_UNWIND_ELF_SYMBOLS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef bool hs_symbol_test(const char *name);

// Whether this module, or any other that is loaded, imports a symbol that passes the test.
bool hs_symbols_imported(const struct link_map *map, hs_symbol_test *test);

// Whether the module was linked with a library that has this version.
bool hs_symbols_need_version(const struct link_map *map, const char *version);

// Whether the module has the loader bind this name for it, be it an import or its own.
bool hs_symbols_refers_to(const struct link_map *map, const char *name);

// The module whose definition this one has bound for an import. NULL if it has no such import, or
// has a lazy one that it has not called.
const struct link_map *hs_symbols_bound_to(const struct link_map *map, const char *name);

// A module's tables. Any of them may be NULL.
struct hs_symbols {
    const struct link_map *map;
    ElfW(Sym) *entries;
    const char *names;
    const uint32_t *hash, *gnu_hash;
    const ElfW(Versym) *version_indexes;
    const void *versions;
};

struct hs_symbols hs_symbols_of(const struct link_map *map);

struct hs_relocations {
    const ElfW(Rela) *first;
    const ElfW(Rela) *end;
};

// Those that may name a symbol: of the PLT, or else of data.
struct hs_relocations hs_relocations_of(const struct link_map *map, bool of_plt);

struct hs_definition {
    const struct link_map *map; // NULL if there is none
    ElfW(Sym) *symbol;
    void *address;
    const char *version; // NULL if it has none, and so matches any
    bool is_match;       // for the version that was asked for
    bool is_default;     // among the module's versions of the name
    bool is_function;    // that can be called at `address`, unlike an IFUNC
};

struct hs_symbol_name {
    const char *text;
    uint32_t hash; // as in DT_GNU_HASH
};

struct hs_symbol_name hs_symbol_name(const char *text);

// The definition that matches `version`, where NULL asks for the default. Failing that the default,
// and failing that any.
struct hs_definition hs_symbols_find(const struct hs_symbols *symbols,
                                     const struct hs_symbol_name *name, const char *version);

// Where the module has this function or variable, of any version, or NULL.
void *hs_symbols_defined(const struct link_map *map, const char *name);

// Takes those of our exports that pass the test out of the loader's sight, so that what is loaded
// later finds the definitions that it would find without us. Does nothing if the system forbids it,
// or if a module imports one already: lazy binding would leave that with half of the set.
void hs_symbols_withdraw(hs_symbol_test *test);

#endif
