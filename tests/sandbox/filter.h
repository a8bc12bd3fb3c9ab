// Builds seccomp filters. The first rule that matches a call decides.
#ifndef HEAPSIEVE_TESTS_SANDBOX_FILTER_H
#define HEAPSIEVE_TESTS_SANDBOX_FILTER_H

#include "tests/hosts/host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { MOST_INSTRUCTIONS = 256 };

#define ALLOW SECCOMP_RET_ALLOW
#define KILL SECCOMP_RET_KILL_PROCESS

struct filter {
    struct sock_fprog program;
    struct sock_filter code[MOST_INSTRUCTIONS];
};

// Skips `skipped` instructions if this one is a test that fails.
static inline void emit(struct filter *filter, uint16_t code, uint32_t operand, uint8_t skipped) {
    REQUIRE(filter->program.len < MOST_INSTRUCTIONS);
    filter->code[filter->program.len++] = (struct sock_filter){code, 0, skipped, operand};
}

// `test` is BPF_JEQ, or BPF_JSET for any of the bits.
static inline void test_word(struct filter *filter, size_t offset, uint16_t test, uint32_t value,
                             uint8_t skipped) {
    emit(filter, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0);
    emit(filter, BPF_JMP | test | BPF_K, value, skipped);
}

static inline size_t argument_offset(int index) {
    return offsetof(struct seccomp_data, args) + (size_t)index * sizeof(uint64_t);
}

static inline void on_call(struct filter *filter, long number, uint32_t action) {
    test_word(filter, offsetof(struct seccomp_data, nr), BPF_JEQ, (uint32_t)number, 1);
    emit(filter, BPF_RET | BPF_K, action, 0);
}

static inline void on_argument(struct filter *filter, long number, int index, uint16_t test,
                               uint32_t value, uint32_t action) {
    test_word(filter, offsetof(struct seccomp_data, nr), BPF_JEQ, (uint32_t)number, 3);
    test_word(filter, argument_offset(index), test, value, 1);
    emit(filter, BPF_RET | BPF_K, action, 0);
}

// Ends the filter, and lets an ordinary user install it.
static inline struct sock_fprog *otherwise(struct filter *filter, uint32_t action) {
    emit(filter, BPF_RET | BPF_K, action, 0);
    filter->program.filter = filter->code;
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return &filter->program;
}

static inline void install(struct sock_fprog *program) {
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0);
}

#endif
