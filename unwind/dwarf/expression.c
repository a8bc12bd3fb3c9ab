#include "unwind/dwarf/expression.h"

// DW_OP.
enum {
    DEREF = 0x06,
    CONST1U = 0x08, // then signed and unsigned by turns, of 1, 2, 4 and 8 bytes
    CONST8S = 0x0f,
    CONSTU = 0x10,
    CONSTS = 0x11,
    DUP = 0x12,
    DROP = 0x13,
    AND = 0x1a,
    MINUS = 0x1c,
    MUL = 0x1e,
    OR = 0x21,
    PLUS = 0x22,
    PLUS_UCONST = 0x23,
    SHL = 0x24,
    SHR = 0x25,
    GE = 0x2a,
    LIT0 = 0x30,
    LIT31 = 0x4f,
    BREG0 = 0x70,
    BREG31 = 0x8f,
};

enum { MOST_VALUES = 8 };

struct machine {
    struct hs_bytes code;
    const struct hs_context *context;
    uintptr_t values[MOST_VALUES];
    unsigned count;
};

bool hs_context_register(const struct hs_context *context, uint64_t number, uintptr_t *value) {
    if (number >= HS_REGISTERS || !(context->registers->known >> number & 1)) return false;
    *value = context->registers->value[number];
    return true;
}

static uintptr_t pop(struct machine *machine) {
    if (machine->count) return machine->values[--machine->count];
    machine->code.bad = true;
    return 0;
}

static void push(struct machine *machine, uintptr_t value) {
    if (machine->count < MOST_VALUES)
        machine->values[machine->count++] = value;
    else
        machine->code.bad = true;
}

static uintptr_t combine(struct machine *machine, uint8_t operation) {
    uintptr_t right = pop(machine), left = pop(machine);
    switch (operation) {
    case AND: return left & right;
    case OR: return left | right;
    case PLUS: return left + right;
    case MINUS: return left - right;
    case MUL: return left * right;
    case SHL: return right < 64 ? left << right : 0;
    case SHR: return right < 64 ? left >> right : 0;
    case GE: return (intptr_t)left >= (intptr_t)right;
    default: machine->code.bad = true; return 0;
    }
}

// The value that an operation pushes.
static uintptr_t compute(struct machine *machine, uint8_t operation) {
    struct hs_bytes *code = &machine->code;
    uintptr_t value = 0;
    switch (operation) {
    case LIT0 ... LIT31: return operation - (uintptr_t)LIT0;
    case CONST1U ... CONST8S: {
        unsigned width = 1U << (operation - CONST1U) / 2;
        return operation % 2 ? (uintptr_t)hs_take_signed(code, width)
                             : hs_take_unsigned(code, width);
    }
    case CONSTU:
    case CONSTS: return hs_take_leb128(code, operation == CONSTS);
    case BREG0 ... BREG31:
        if (!hs_context_register(machine->context, operation - (uint64_t)BREG0, &value))
            code->bad = true;
        return value + (uintptr_t)hs_take_sleb(code);
    case DEREF:
        if (!hs_window_read(machine->context->window, pop(machine), &value)) code->bad = true;
        return value;
    case DUP: push(machine, value = pop(machine)); return value;
    case PLUS_UCONST: value = pop(machine); return value + hs_take_uleb(code);
    default: return combine(machine, operation);
    }
}

bool hs_evaluate(struct hs_bytes code, const struct hs_context *context, uintptr_t first,
                 uintptr_t *result) {
    struct machine machine = {.code = code, .context = context, .values = {first}, .count = 1};
    while (!machine.code.bad && machine.code.at < machine.code.end) {
        uint8_t operation = hs_take_byte(&machine.code);
        if (operation == DROP)
            pop(&machine);
        else
            push(&machine, compute(&machine, operation));
    }
    *result = pop(&machine);
    return !machine.code.bad;
}
