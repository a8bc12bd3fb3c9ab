#include "preload/lookup.h"

#include <dlfcn.h>
#include <errno.h>

// From hs_self to glibc's pointer to the thread's dlerror: the same in every thread, or zero if it
// is not known. Any call of the dl family frees that error, and a message that the host still
// holds.
static uintptr_t dlerror_offset;

void hs_find_dlerror(void) {
    void *place = hs_look_up(RTLD_NEXT, "__libc_dlerror_result");
    if (place) HS_STORE(dlerror_offset, (uintptr_t)place - (uintptr_t)&hs_self, RELAXED);
}

static void *swap_dlerror(void *replacement) {
    uintptr_t offset = HS_LOAD(dlerror_offset, RELAXED);
    if (!offset) return NULL;
    void *volatile *place = (void *volatile *)((uintptr_t)&hs_self + offset), *before = *place;
    *place = replacement;
    return before;
}

// The first call takes the message, and the second frees it.
static void clear_dlerror(void) {
    if (dlerror()) dlerror();
}

struct hs_libc_visit hs_enter_libc(void) {
    struct hs_libc_visit visit = {errno, hs_self.mode, swap_dlerror(NULL)};
    hs_set_mode(HS_IN_LIBC);
    hs_buffer_close(&hs_self.buffer);
    return visit;
}

void hs_leave_libc(struct hs_libc_visit visit) {
    void *ours = swap_dlerror(visit.hosts_dlerror);
    if (ours) {
        swap_dlerror(ours);
        clear_dlerror();
        swap_dlerror(visit.hosts_dlerror);
    }
    hs_set_mode(visit.mode);
    errno = visit.hosts_errno;
}

void *hs_look_up(void *scope, const char *name) {
    void *address = dlsym(scope, name);
    if (!address) clear_dlerror();
    return address;
}
