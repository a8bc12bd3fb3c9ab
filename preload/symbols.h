// Dynamic symbol tables as they lie in memory: what other modules import, and what we export.
#ifndef HEAPSIEVE_PRELOAD_SYMBOLS_H
#define HEAPSIEVE_PRELOAD_SYMBOLS_H

#include <link.h>
#include <stdbool.h>

typedef bool hs_symbol_test(const char *name);

// Whether this module, or any other that is loaded, imports a symbol that passes the test.
bool hs_symbols_imported(const struct link_map *map, hs_symbol_test *test);

// What the loader has put in the module's slot for this import, or NULL if it has none. Until the
// first call, a lazy slot leads into the module itself.
const void *hs_symbols_binding(const struct link_map *map, const char *name);

// Where the module has this function or variable, of any version, or NULL.
void *hs_symbols_defined(const struct link_map *map, const char *name);

// hs_look_up for the constructor, of a name that is likely to be absent. A dlsym that fails
// allocates its message, and would start the host's heap in another state than it has without us.
void *hs_look_up_unlikely(void *scope, const char *name);

// Takes those of our exports that pass the test out of the loader's sight, so that what is loaded
// later finds the definitions that it would find without us. Does nothing if the system forbids it,
// or if a module imports one already: lazy binding would leave that with half of the set.
void hs_symbols_withdraw(hs_symbol_test *test);

#endif
