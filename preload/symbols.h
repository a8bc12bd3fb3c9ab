// Dynamic symbol tables as they lie in memory: what other modules import, and what we export.
#ifndef HEAPSIEVE_PRELOAD_SYMBOLS_H
#define HEAPSIEVE_PRELOAD_SYMBOLS_H

#include <link.h>
#include <stdbool.h>

typedef bool hs_symbol_test(const char *name);

// Whether the module needs from another a symbol that passes the test.
bool hs_symbols_imported(const struct link_map *map, hs_symbol_test *test);

// Takes those of our exports that pass the test out of the loader's sight. Whatever is bound from
// now on finds the definition that it would find without us. What is bound already still leads to
// us, as does everything if the system forbids the change.
void hs_symbols_withdraw(hs_symbol_test *test);

#endif
