#include "preload/hooks/privileges.h"

#include "preload/runtime/guard.h"
#include "preload/runtime/lookup.h"

#include <dlfcn.h>
#include <unistd.h>

static struct {
    int (*setuid)(uid_t);
    int (*seteuid)(uid_t);
    int (*setreuid)(uid_t, uid_t);
    int (*setresuid)(uid_t, uid_t, uid_t);
    int (*chroot)(const char *);
    bool ready;
} next;

void hs_privileges_prepare(void) {
    if (HS_LOAD(next.ready, ACQUIRE)) return;
    struct hs_libc_call libc_call = hs_enter_libc();
    HS_RESOLVE(next, setuid);
    HS_RESOLVE(next, seteuid);
    HS_RESOLVE(next, setreuid);
    HS_RESOLVE(next, setresuid);
    HS_RESOLVE(next, chroot);
    HS_STORE(next.ready, true, RELEASE);
    hs_leave_libc(libc_call);
}

static struct hs_recorder *const recorder = &hs_process.recorder;

// Nothing can be had later, so this is worth a longer wait.
void hs_privileges_provide(void) {
    hs_float_state floats;
    if (!hs_enter(&floats)) return;
    uint64_t timeout_ns = HS_LONG_TIMEOUT_NS, signals;
    if (hs_process_is_ours() && hs_storage_lock(&recorder->storage, &timeout_ns, &signals)) {
        if (hs_process.settings.live) hs_recorder_want_file(recorder);
        hs_storage_maintain(&recorder->storage, &timeout_ns);
        hs_storage_preallocate(&recorder->storage, &timeout_ns);
        hs_store_request_maintenance(&recorder->store);
        hs_recorder_maintain(recorder, hs_storage_unlock(&recorder->storage, signals));
    }
    hs_leave(floats);
}

void hs_privileges_announce(void) {
    hs_float_state floats;
    if (!hs_enter(&floats)) return;
    hs_store_announce_losses(&recorder->store);
    hs_recorder_maintain(recorder, false);
    hs_leave(floats);
}

// If the sandbox forbids asking, we may be root.
static void before_becoming(uid_t effective) {
    hs_privileges_prepare();
    if (effective != 0 && effective != (uid_t)-1 && HS_SYSCALL(geteuid) <= 0)
        hs_privileges_provide();
}

HS_EXPORT int setuid(uid_t user) {
    before_becoming(user);
    return next.setuid(user);
}

HS_EXPORT int seteuid(uid_t effective) {
    before_becoming(effective);
    return next.seteuid(effective);
}

HS_EXPORT int setreuid(uid_t real, uid_t effective) {
    before_becoming(effective);
    return next.setreuid(real, effective);
}

HS_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) {
    before_becoming(effective);
    return next.setresuid(real, effective, saved);
}

HS_EXPORT int chroot(const char *path) {
    hs_privileges_prepare();
    hs_privileges_provide();
    return next.chroot(path);
}
