#include "preload/self.h"

#include <dlfcn.h>
#include <errno.h>

__thread struct hs_self hs_self __attribute__((tls_model("initial-exec")));

struct hs_libc_visit hs_enter_libc(void) {
    struct hs_libc_visit visit = {errno, hs_self.mode};
    hs_set_mode(HS_IN_LIBC);
    hs_buffer_close(&hs_self.buffer);
    return visit;
}

void hs_leave_libc(struct hs_libc_visit visit) {
    hs_set_mode(visit.mode);
    errno = visit.hosts_errno;
}

void *hs_look_up(void *scope, const char *name) {
    void *address = dlsym(scope, name);
    // The first call takes the message, and the second frees it.
    if (!address && dlerror()) dlerror();
    return address;
}
