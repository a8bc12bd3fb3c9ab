// Every hook, by the name of the function that it stands in for.
#ifndef HEAPSIEVE_PRELOAD_ATTACH_HOOK_TABLE_H
#define HEAPSIEVE_PRELOAD_ATTACH_HOOK_TABLE_H

#include <stddef.h>

enum hs_hook_kind {
    HS_HOOK_HEAP = 1 << 0,
    HS_HOOK_MAPPING = 1 << 1,
    HS_HOOK_PROCESS = 1 << 2,
};

struct hs_hook {
    const char *name;
    void (*function)(void);
    enum hs_hook_kind kind;
};

enum { HS_MOST_HOOKS = 96 };

extern const struct hs_hook hs_hooks[]; // ends with a NULL name

#endif
