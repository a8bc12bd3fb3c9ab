// The hooks on prctl and syscall, through which a program or libseccomp installs a seccomp filter,
// or forbids reading the processor's clock. Just before that, the library gets what it may need
// later, and learns what it must no longer do.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_SANDBOX_H
#define HEAPSIEVE_PRELOAD_HOOKS_SANDBOX_H

// Finds the functions that the hooks forward to.
void hs_sandbox_prepare(void);

#endif
