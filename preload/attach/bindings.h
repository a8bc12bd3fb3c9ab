// Leads the process's calls to the hooks, and back to the functions that it had bound.
//
// No list of changes is kept. A word is replaced only while it holds the one address or the other,
// so each step can be repeated, and copes with modules that came or went and with slots that the
// program has changed. All but the first need the loader's lock, and return an error number or
// zero.
#ifndef HEAPSIEVE_PRELOAD_ATTACH_BINDINGS_H
#define HEAPSIEVE_PRELOAD_ATTACH_BINDINGS_H

#include <stdbool.h>

// Finds what the hooks stand in for: once, before anything is bound.
void hs_bindings_find(void);

// Changes the definitions in the symbol tables, for lazy calls and for modules that are yet to
// come. `kinds` is a set of hs_hook_kind.
int hs_bind_symbols(unsigned kinds);

// Changes what the loader has bound already.
int hs_bind_slots(unsigned kinds);

// Undoes both.
int hs_unbind(void);

// Whether a module was found bound past the hooks to an allocator, since this was last asked.
bool hs_bindings_take_bypass(void);

#endif
