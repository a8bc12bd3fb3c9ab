// Finds the definitions that the hooks forward to, and leaves no trace in the host.
//
// A program asks for each of libc's functions by name and version, and gets the first definition
// that has that version or none. dlsym passes over those that are not their module's default, as
// all of libc_malloc_debug's are, and dlvsym over those without a version, as jemalloc's are. So we
// read the symbol tables ourselves, as far as libc: those modules were loaded at the start, stay
// loaded, and are listed in the order of the search. That takes no lock and never allocates.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_LOOKUP_H
#define HEAPSIEVE_PRELOAD_RUNTIME_LOOKUP_H

#include "preload/runtime/self.h"
#include "unwind/elf/symbols.h"

#include <link.h>

// Brackets calls into libc that may allocate, set errno or leave an error for dlerror.
struct hs_libc_call {
    int hosts_errno;
    enum hs_mode mode;
    void *hosts_dlerror;
};

struct hs_libc_call hs_enter_libc(void);
void hs_leave_libc(struct hs_libc_call libc_call);

// Lets the two calls above set a pending dlerror aside. To be called before the host can have one:
// making one allocates.
void hs_find_dlerror(void);

// The definition that the program would bind in this scope, or NULL. For a name that is only past
// libc, a dlopen handle or an IFUNC it asks the loader, which takes its lock and may allocate.
// libheapsieve-attach.so does without those.
void *hs_look_up(void *scope, const char *name);

// The definition that the program binds, if that is in libc or ahead of it.
struct hs_definition hs_look_up_first(const char *name);

// The same for the constructor, of a name that is likely to be absent. A dlsym that fails allocates
// its message, and would start the host's heap in another state than it has without us.
void *hs_look_up_unlikely(void *scope, const char *name);

// The module that provides one of libc's names in RTLD_DEFAULT or RTLD_NEXT, or NULL.
const struct link_map *hs_look_up_module(void *scope, const char *name);

// libc's own definition of a function that is no IFUNC, whatever comes ahead of it; or NULL.
void *hs_look_up_in_libc(const char *name);

// Points a table's member at the next definition of the function that it is named after.
#define HS_RESOLVE(table, name) \
    HS_STORE((table).name, (__typeof__((table).name))hs_look_up(RTLD_NEXT, #name), RELAXED)

#endif
