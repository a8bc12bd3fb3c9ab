// C++'s twenty replaceable operators new and delete.
//
// A C++ runtime's `new` calls malloc, where we count it, so we only forward it. An allocator's own
// `new` often bypasses malloc, so we count it here. The first call of each shows which it is.
// Every `delete` checks the filter: should it go on to `free`, the block is already recorded as
// freed.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_OPERATORS_H
#define HEAPSIEVE_PRELOAD_HOOKS_OPERATORS_H

// Finds the next operators if the host has any yet, so that no hook need take the loader's lock,
// and withdraws those that have no next. Call it between hs_enter_libc and hs_leave_libc.
void hs_operators_prepare(void);

#endif
