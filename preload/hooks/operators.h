// C++'s twenty replaceable operators new and delete.
//
// A C++ runtime's `new` calls malloc, where we count it, so we only forward it. An allocator's own
// `new` often bypasses malloc, so we count it here. The first call of each shows which it is.
// Every `delete` checks the filter: should it go on to `free`, the block is already recorded as
// freed.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_OPERATORS_H
#define HEAPSIEVE_PRELOAD_HOOKS_OPERATORS_H

// The second argument tells whether the operator's second parameter is an alignment.
#define HS_NEW_OPERATORS(X)                     \
    X(_Znwm, false)                             \
    X(_Znam, false)                             \
    X(_ZnwmRKSt9nothrow_t, false)               \
    X(_ZnamRKSt9nothrow_t, false)               \
    X(_ZnwmSt11align_val_t, true)               \
    X(_ZnamSt11align_val_t, true)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define HS_DELETE_OPERATORS(X)             \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

// Finds the next operators if the host has any yet, so that no hook need take the loader's lock,
// and withdraws those that have no next. Call it between hs_enter_libc and hs_leave_libc.
void hs_operators_prepare(void);

#endif
