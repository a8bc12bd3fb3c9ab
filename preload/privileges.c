#include "preload/privileges.h"

#include "preload/lookup.h"
#include "preload/process.h"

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
    struct hs_libc_visit visit = hs_enter_libc();
    HS_RESOLVE(next, setuid);
    HS_RESOLVE(next, seteuid);
    HS_RESOLVE(next, setreuid);
    HS_RESOLVE(next, setresuid);
    HS_RESOLVE(next, chroot);
    HS_STORE(next.ready, true, RELEASE);
    hs_leave_libc(visit);
}

static void provide(bool loses_access) {
    struct hs_ledger *ledger = &hs_process.ledger;
    hs_privileges_prepare();
    if (!loses_access || hs_self.mode != HS_IN_HOST) return;
    hs_set_mode(HS_RECORDING);
    if (hs_process_prepare() && hs_process_is_ours() && hs_ledger_lock(ledger)) {
        if (hs_process.wants_file) hs_process_create_file();
        hs_store_reserve(&ledger->store);
        hs_ledger_unlock(ledger);
    }
    hs_set_mode(HS_IN_HOST);
}

static void before_becoming(uid_t effective) {
    provide(effective != 0 && effective != (uid_t)-1 && HS_SYSCALL(geteuid) == 0);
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
    provide(true);
    return next.chroot(path);
}
