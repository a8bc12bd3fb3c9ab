// Finds the definitions that the hooks forward to, and leaves no trace in the host.
#ifndef HEAPSIEVE_PRELOAD_LOOKUP_H
#define HEAPSIEVE_PRELOAD_LOOKUP_H

#include "preload/self.h"

// Brackets calls into libc that may allocate, set errno or leave an error for dlerror.
struct hs_libc_visit {
    int hosts_errno;
    enum hs_mode mode;
    void *hosts_dlerror;
};

struct hs_libc_visit hs_enter_libc(void);
void hs_leave_libc(struct hs_libc_visit visit);

// Lets the two calls above set a pending dlerror aside. To be called between them, before the host
// can have one: making one allocates.
void hs_find_dlerror(void);

// dlsym, leaving no error behind. Only between the two calls above.
void *hs_look_up(void *scope, const char *name);

// Points a table's member at the next definition of the function that it is named after.
#define HS_RESOLVE(table, name) \
    HS_STORE((table).name, (__typeof__((table).name))hs_look_up(RTLD_NEXT, #name), RELAXED)

#endif
