// Runs a seccomp filter, which is a program in classic BPF, as the kernel would.
#ifndef HEAPSIEVE_SAMPLER_OS_BPF_H
#define HEAPSIEVE_SAMPLER_OS_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whether the filter lets the call through. The kernel may not have checked the program yet, and
// one that is not valid lets nothing through.
bool hs_bpf_allows(const struct sock_filter *code, size_t length, const struct seccomp_data *call);

// What it does with the call, such as SECCOMP_RET_ERRNO.
uint32_t hs_bpf_action(const struct sock_filter *code, size_t length,
                       const struct seccomp_data *call);

#endif
