// What the hooks of malloc.c, jemalloc.c and aliases.c need before libheapsieve-attach.so binds
// them.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_PREPARE_H
#define HEAPSIEVE_PRELOAD_HOOKS_PREPARE_H

// In a preloaded library, these two are constructors.
void hs_malloc_prepare(void);
void hs_jemalloc_prepare(void);

// Chooses every alias's route now. A look-up after the binding would find the hook itself.
void hs_aliases_prepare(void);

#endif
