#include "preload/hooks/forward.h"

#include "preload/runtime/lookup.h"

struct hs_forward hs_forward;

#define RESOLVE(name) HS_RESOLVE(hs_forward, name);
#define RESOLVE_IF_PRESENT(name) \
    if (hs_look_up_in_libc(#name)) RESOLVE(name)

HS_COLD void hs_forward_resolve(void) {
    HS_FORWARDED(RESOLVE)
    HS_FORWARDED_IF_PRESENT(RESOLVE_IF_PRESENT)
    HS_STORE(hs_forward.ready, true, RELEASE); // pairs with hs_forward_resolved
}
