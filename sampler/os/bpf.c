#include "sampler/os/bpf.h"

#include <string.h>

struct machine {
    uint32_t a;
    uint32_t x;
    uint32_t memory[BPF_MEMWORDS];
};

static bool load(const struct machine *machine, struct sock_filter at,
                 const struct seccomp_data *call, uint32_t *value) {
    switch (BPF_MODE(at.code)) {
    case BPF_IMM: *value = at.k; return true;
    case BPF_LEN: *value = sizeof *call; return true;
    case BPF_MEM: *value = machine->memory[at.k % BPF_MEMWORDS]; return true;
    case BPF_ABS:
        if (at.k > sizeof *call - sizeof *value) return false;
        memcpy(value, (const char *)call + at.k, sizeof *value);
        return true;
    default: return false;
    }
}

static bool compute(unsigned operation, uint32_t operand, uint32_t *a) {
    switch (operation) {
    case BPF_ADD: *a += operand; return true;
    case BPF_SUB: *a -= operand; return true;
    case BPF_MUL: *a *= operand; return true;
    case BPF_DIV: *a /= operand ? operand : 1; return operand;
    case BPF_AND: *a &= operand; return true;
    case BPF_OR: *a |= operand; return true;
    case BPF_XOR: *a ^= operand; return true;
    case BPF_LSH: *a <<= operand % 32; return true;
    case BPF_RSH: *a >>= operand % 32; return true;
    case BPF_NEG: *a = -*a; return true;
    default: return false;
    }
}

// How many instructions to skip.
static uint32_t jump(struct sock_filter at, uint32_t a, uint32_t operand) {
    switch (BPF_OP(at.code)) {
    case BPF_JEQ: return a == operand ? at.jt : at.jf;
    case BPF_JGT: return a > operand ? at.jt : at.jf;
    case BPF_JGE: return a >= operand ? at.jt : at.jf;
    case BPF_JSET: return a & operand ? at.jt : at.jf;
    default: return at.k;
    }
}

static uint32_t run(const struct sock_filter *code, size_t length,
                    const struct seccomp_data *call) {
    struct machine machine = {0};
    bool is_valid = true;
    for (size_t i = 0; i < length && is_valid; i++) {
        struct sock_filter at = code[i];
        uint32_t operand = BPF_SRC(at.code) == BPF_X ? machine.x : at.k;
        switch (BPF_CLASS(at.code)) {
        case BPF_LD: is_valid = load(&machine, at, call, &machine.a); break;
        case BPF_LDX: is_valid = load(&machine, at, call, &machine.x); break;
        case BPF_ST: machine.memory[at.k % BPF_MEMWORDS] = machine.a; break;
        case BPF_STX: machine.memory[at.k % BPF_MEMWORDS] = machine.x; break;
        case BPF_ALU: is_valid = compute(BPF_OP(at.code), operand, &machine.a); break;
        case BPF_JMP: i += jump(at, machine.a, operand); break;
        case BPF_RET: return BPF_RVAL(at.code) == BPF_A ? machine.a : at.k;
        default:
            if (BPF_MISCOP(at.code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
        }
    }
    return SECCOMP_RET_KILL;
}

uint32_t hs_bpf_action(const struct sock_filter *code, size_t length,
                       const struct seccomp_data *call) {
    return run(code, length, call) & SECCOMP_RET_ACTION_FULL;
}

bool hs_bpf_allows(const struct sock_filter *code, size_t length, const struct seccomp_data *call) {
    uint32_t action = hs_bpf_action(code, length, call);
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}
