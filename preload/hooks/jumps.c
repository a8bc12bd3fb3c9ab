// The hooks on longjmp and its kin. A signal handler may use one to leave a hook half done. They
// remember that, so that the thread's next allocation can put it right, and they pass the call on.
#include "preload/hooks/forward.h"
#include "preload/runtime/self.h"

// Each takes at most a pointer and an int. <setjmp.h> may rename them, so it is left out.
typedef int jump_function(void *target, int value);

// A hook's fast path leaves `remaining` below zero until its slow path takes the block back, which
// would pass for endless room. Closing the buffer is right whether or not that hook goes on.
static inline void before_jump(void) {
    if (HS_UNLIKELY(hs_self.mode != HS_IN_HOST)) hs_set_mode(hs_self.mode | HS_HAS_JUMPED);
    if (HS_UNLIKELY((int64_t)hs_self.buffer.remaining < 0)) hs_buffer_close(&hs_self.buffer);
}

#define DEFINE(name)                                                                            \
    HS_EXPORT jump_function hook_##name __asm__(#name);                                         \
    int hook_##name(void *target, int value) {                                                  \
        before_jump();                                                                          \
        return ((jump_function *)HS_LOAD(hs_forward_resolved()->name, RELAXED))(target, value); \
    }
DEFINE(longjmp)
DEFINE(_longjmp)
DEFINE(siglongjmp)
DEFINE(__longjmp_chk)
DEFINE(setcontext)
