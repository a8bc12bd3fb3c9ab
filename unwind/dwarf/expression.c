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
    OVER = 0x14,
    PICK = 0x15,
    SWAP = 0x16,
    ROT = 0x17,
    ABS = 0x19,
    AND = 0x1a,
    DIV = 0x1b,
    MINUS = 0x1c,
    MOD = 0x1d,
    MUL = 0x1e,
    NEG = 0x1f,
    NOT = 0x20,
    OR = 0x21,
    PLUS = 0x22,
    PLUS_UCONST = 0x23,
    SHL = 0x24,
    SHR = 0x25,
    SHRA = 0x26,
    XOR = 0x27,
    BRA = 0x28,
    EQ = 0x29,
    GE = 0x2a,
    GT = 0x2b,
    LE = 0x2c,
    LT = 0x2d,
    NE = 0x2e,
    SKIP = 0x2f,
    LIT0 = 0x30,
    LIT31 = 0x4f,
    REG0 = 0x50, // no value by the standard, but libgcc takes it for the register's
    REG31 = 0x6f,
    BREG0 = 0x70,
    BREG31 = 0x8f,
    REGX = 0x90,
    BREGX = 0x92,
    DEREF_SIZE = 0x94,
    NOP = 0x96,
};

enum { MOST_VALUES = 8, MOST_OPERATIONS = 1000 };

struct machine {
    struct hs_bytes code;
    const uint8_t *start;
    const struct hs_context *context;
    uintptr_t values[MOST_VALUES];
    unsigned count;
};

bool hs_context_register(const struct hs_context *context, uint64_t number, uintptr_t *value) {
    if (number >= HS_REGISTERS) return hs_constant_register(number, value);
    if (!(context->registers->known >> number & 1)) return false;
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

static uintptr_t pick(struct machine *machine, unsigned depth) {
    if (depth < machine->count) return machine->values[machine->count - 1 - depth];
    machine->code.bad = true;
    return 0;
}

static uintptr_t read_register(struct machine *machine, uint64_t number) {
    uintptr_t value = 0;
    if (!hs_context_register(machine->context, number, &value)) machine->code.bad = true;
    return value;
}

// By aligned words, since the window may end with the last byte.
static uintptr_t read_memory(struct machine *machine, unsigned width) {
    uintptr_t address = pop(machine), offset = address % sizeof address, words[2] = {0}, value = 0;
    struct hs_window *window = machine->context->window;
    if (width > sizeof value || !hs_window_read(window, address - offset, &words[0]) ||
        (offset + width > sizeof value &&
         !hs_window_read(window, address - offset + sizeof value, &words[1])))
        machine->code.bad = true;
    else
        memcpy(&value, (const char *)words + offset, width);
    return value;
}

static uintptr_t divide(struct machine *machine, uint8_t operation, uintptr_t left,
                        uintptr_t right) {
    machine->code.bad |= !right;
    if (!right) return 0;
    if (operation == MOD) return left % right;
    return right == UINTPTR_MAX ? -left : (uintptr_t)((intptr_t)left / (intptr_t)right);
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
    case SHRA: return (uintptr_t)((intptr_t)left >> (right < 64 ? right : 63));
    case XOR: return left ^ right;
    case DIV:
    case MOD: return divide(machine, operation, left, right);
    case EQ: return left == right;
    case NE: return left != right;
    case GE: return (intptr_t)left >= (intptr_t)right;
    case GT: return (intptr_t)left > (intptr_t)right;
    case LE: return (intptr_t)left <= (intptr_t)right;
    case LT: return (intptr_t)left < (intptr_t)right;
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
    case REG0 ... REG31: return read_register(machine, operation - (uint64_t)REG0);
    case REGX: return read_register(machine, hs_take_uleb(code));
    case BREG0 ... BREG31:
    case BREGX:
        value = read_register(machine, operation == BREGX ? hs_take_uleb(code)
                                                          : operation - (uint64_t)BREG0);
        return value + (uintptr_t)hs_take_sleb(code);
    case DEREF: return read_memory(machine, sizeof value);
    case DEREF_SIZE: return read_memory(machine, hs_take_byte(code));
    case DUP: return pick(machine, 0);
    case OVER: return pick(machine, 1);
    case PICK: return pick(machine, hs_take_byte(code));
    case ABS: value = pop(machine); return (intptr_t)value < 0 ? -value : value;
    case NEG: return -pop(machine);
    case NOT: return ~pop(machine);
    case PLUS_UCONST: value = pop(machine); return value + hs_take_uleb(code);
    default: return combine(machine, operation);
    }
}

// Moves the top value under the next `depth`.
static void sink(struct machine *machine, unsigned depth) {
    machine->code.bad |= depth >= machine->count;
    if (machine->code.bad) return;
    uintptr_t *value = &machine->values[machine->count - 1], top = *value;
    for (; depth; depth--, value--) value[0] = value[-1];
    *value = top;
}

static void jump(struct machine *machine, bool is_taken) {
    struct hs_bytes *code = &machine->code;
    int64_t bytes = hs_take_signed(code, 2);
    if (!is_taken) return;
    code->bad |= bytes < machine->start - code->at || bytes > code->end - code->at;
    if (!code->bad) code->at += bytes;
}

static void execute(struct machine *machine, uint8_t operation) {
    switch (operation) {
    case NOP: break;
    case DROP: pop(machine); break;
    case SWAP: sink(machine, 1); break;
    case ROT: sink(machine, 2); break;
    case SKIP:
    case BRA: jump(machine, operation == SKIP || pop(machine)); break;
    default: push(machine, compute(machine, operation));
    }
}

bool hs_evaluate(struct hs_bytes code, const struct hs_context *context, uintptr_t first,
                 uintptr_t *result) {
    struct machine machine = {
        .code = code, .start = code.at, .context = context, .values = {first}, .count = 1};
    for (int done = 0; !machine.code.bad && machine.code.at < machine.code.end; done++) {
        if (done == MOST_OPERATIONS) return false;
        execute(&machine, hs_take_byte(&machine.code));
    }
    *result = pop(&machine);
    return !machine.code.bad;
}
