#include "preload/hooks/privileges.h"

#include "preload/hooks/forward.h"
#include "preload/runtime/guard.h"

#include <dlfcn.h>
#include <unistd.h>

// Nothing can be had later, so this is worth a longer wait.
void hs_privileges_provide(enum hs_loss_of_access loss) {
    struct hs_guard guard;
    if (!hs_enter(&guard)) return;
    uint64_t timeout_ns = HS_LONG_TIMEOUT_NS, signals;
    if (hs_process_is_ours() && hs_storage_lock(&recorder->storage, &timeout_ns, &signals)) {
        if (hs_process.settings.live) hs_recorder_want_file(recorder);
        hs_storage_maintain(&recorder->storage, &timeout_ns);
        hs_storage_preallocate(&recorder->storage, loss, &timeout_ns);
        hs_store_request_maintenance(&recorder->store);
        hs_recorder_maintain(recorder, hs_storage_unlock(&recorder->storage, signals));
    }
    hs_leave(guard);
}

void hs_privileges_announce(void) {
    struct hs_guard guard;
    if (!hs_enter(&guard)) return;
    hs_store_announce_losses(&recorder->store);
    hs_recorder_maintain(recorder, false);
    hs_leave(guard);
}

// If the sandbox forbids asking, we may be root.
static void before_becoming(uid_t effective) {
    if (effective != 0 && effective != (uid_t)-1 && HS_SYSCALL(geteuid) <= 0)
        hs_privileges_provide(HS_LOSES_FILE);
}

HS_EXPORT int setuid(uid_t user) {
    before_becoming(user);
    return HS_NEXT(setuid)(user);
}

HS_EXPORT int seteuid(uid_t effective) {
    before_becoming(effective);
    return HS_NEXT(seteuid)(effective);
}

HS_EXPORT int setreuid(uid_t real, uid_t effective) {
    before_becoming(effective);
    return HS_NEXT(setreuid)(real, effective);
}

HS_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) {
    before_becoming(effective);
    return HS_NEXT(setresuid)(real, effective, saved);
}

HS_EXPORT int chroot(const char *path) {
    hs_privileges_provide(HS_LOSES_FILE);
    return HS_NEXT(chroot)(path);
}
