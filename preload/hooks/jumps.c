#include "preload/hooks/jumps.h"

#include "preload/runtime/lookup.h"

#include <dlfcn.h>

// Each takes at most a pointer and an int. <setjmp.h> may rename them, so it is left out.
typedef int jump_function(void *target, int value);

#define JUMPS(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk) X(setcontext)

#define DECLARE(name) jump_function *name;
static struct {
    JUMPS(DECLARE)
    bool ready;
} next;

void hs_jumps_prepare(void) {
    if (HS_LOAD(next.ready, ACQUIRE)) return;
    struct hs_libc_call libc_call = hs_enter_libc();
#define RESOLVE(name) HS_RESOLVE(next, name);
    JUMPS(RESOLVE)
    HS_STORE(next.ready, true, RELEASE);
    hs_leave_libc(libc_call);
}

// A hook's fast path leaves `remaining` below zero until its slow path takes the block back, which
// would pass for endless room. Closing the buffer is right whether or not that hook goes on.
static inline void before_jump(void) {
    if (HS_UNLIKELY(!HS_LOAD(next.ready, ACQUIRE))) hs_jumps_prepare();
    if (HS_UNLIKELY(hs_self.mode != HS_IN_HOST)) hs_set_mode(hs_self.mode | HS_HAS_JUMPED);
    if (HS_UNLIKELY((int64_t)hs_self.buffer.remaining < 0)) hs_buffer_close(&hs_self.buffer);
}

#define DEFINE(name)                                       \
    HS_EXPORT jump_function hook_##name __asm__(#name);    \
    int hook_##name(void *target, int value) {             \
        before_jump();                                     \
        return HS_LOAD(next.name, RELAXED)(target, value); \
    }
JUMPS(DEFINE)
