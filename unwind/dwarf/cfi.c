#include "unwind/dwarf/cfi.h"

// DW_CFA. The last three carry an operand in their low six bits.
enum {
    NOP = 0x00,
    SET_LOC = 0x01,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    NEGATE_RA_STATE_WITH_PC = 0x2c,
    NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    GNU_NEGATIVE_OFFSET = 0x2f,
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

// Compilers remember one state at a time. These live on the host's stack, which may be small.
enum { MOST_REMEMBERED = 3 };

struct machine {
    const struct hs_function *function;
    struct hs_bytes code;
    uintptr_t location;
    struct hs_row *row;
    struct hs_row initial;
    struct hs_row remembered[MOST_REMEMBERED];
    unsigned remembered_count;
};

static int32_t narrow(struct machine *machine, uint64_t number) {
    if ((int64_t)number != (int32_t)number) machine->code.bad = true;
    return (int32_t)number;
}

static int32_t take_number(struct machine *machine) {
    return narrow(machine, hs_take_uleb(&machine->code));
}

static int32_t take_factored(struct machine *machine, bool is_signed) {
    return narrow(machine, hs_take_leb128(&machine->code, is_signed) *
                               (uint64_t)machine->function->data_factor);
}

// An expression is known by where it stands, relative to the FDE's instructions.
static int32_t take_expression(struct machine *machine) {
    int32_t position =
        narrow(machine, (uint64_t)(machine->code.at - machine->function->program.at));
    hs_take_bytes(&machine->code, hs_take_uleb(&machine->code));
    return position;
}

struct hs_bytes hs_place_expression(const struct hs_function *function, struct hs_place place) {
    struct hs_bytes bytes = place.operand < 0 ? function->prelude : function->program;
    bytes.at = function->program.at + place.operand;
    return hs_take_bytes(&bytes, hs_take_uleb(&bytes));
}

static struct hs_place take_place(struct machine *machine, uint8_t opcode, uint64_t column) {
    switch (opcode) {
    case OFFSET:
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        return (struct hs_place){HS_AT_OFFSET,
                                 take_factored(machine, opcode == OFFSET_EXTENDED_SF)};
    case GNU_NEGATIVE_OFFSET:
        return (struct hs_place){HS_AT_OFFSET,
                                 narrow(machine, -(uint64_t)take_factored(machine, false))};
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        return (struct hs_place){HS_IS_OFFSET, take_factored(machine, opcode == VAL_OFFSET_SF)};
    case RESTORE:
    case RESTORE_EXTENDED: return machine->initial.place[column < HS_REGISTERS ? column : 0];
    case UNDEFINED: return (struct hs_place){HS_UNDEFINED, 0};
    case REGISTER: return (struct hs_place){HS_IN_REGISTER, take_number(machine)};
    case EXPRESSION: return (struct hs_place){HS_AT_EXPRESSION, take_expression(machine)};
    case VAL_EXPRESSION: return (struct hs_place){HS_IS_EXPRESSION, take_expression(machine)};
    default: machine->code.bad |= opcode != SAME_VALUE; return (struct hs_place){HS_UNCHANGED, 0};
    }
}

static void set_place(struct machine *machine, uint8_t opcode, uint64_t column) {
    struct hs_place place = take_place(machine, opcode, column);
    if (column < HS_REGISTERS) machine->row->place[column] = place;
}

static inline void execute(struct machine *machine) {
    struct hs_bytes *code = &machine->code;
    struct hs_row *row = machine->row;
    uint64_t code_factor = machine->function->code_factor;
    uint8_t byte = hs_take_byte(code), opcode = byte >= ADVANCE_LOC ? byte & 0xc0 : byte;
    switch (opcode) {
    case NOP:
    case NEGATE_RA_STATE_WITH_PC:
    case NEGATE_RA_STATE: break;
    case ADVANCE_LOC: machine->location += (byte & 0x3fU) * code_factor; break;
    case ADVANCE_LOC1: machine->location += hs_take_unsigned(code, 1) * code_factor; break;
    case ADVANCE_LOC2: machine->location += hs_take_unsigned(code, 2) * code_factor; break;
    case ADVANCE_LOC4: machine->location += hs_take_unsigned(code, 4) * code_factor; break;
    case SET_LOC: machine->location = hs_take_address(code, machine->function->encoding); break;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
        row->cfa = (struct hs_place){HS_IN_REGISTER, take_number(machine)};
        if (opcode == DEF_CFA) row->cfa_offset = take_number(machine);
        if (opcode == DEF_CFA_SF) row->cfa_offset = take_factored(machine, true);
        break;
    case DEF_CFA_OFFSET: row->cfa_offset = take_number(machine); break;
    case DEF_CFA_OFFSET_SF: row->cfa_offset = take_factored(machine, true); break;
    case DEF_CFA_EXPRESSION:
        row->cfa = (struct hs_place){HS_IS_EXPRESSION, take_expression(machine)};
        break;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            code->bad = true;
        else
            machine->remembered[machine->remembered_count++] = *row;
        break;
    case RESTORE_STATE:
        if (!machine->remembered_count)
            code->bad = true;
        else
            *row = machine->remembered[--machine->remembered_count];
        break;
    case GNU_ARGS_SIZE: hs_take_uleb(code); break;
    case OFFSET:
    case RESTORE: set_place(machine, opcode, byte & 0x3fU); break;
    default: set_place(machine, opcode, hs_take_uleb(code));
    }
}

static bool run(struct machine *machine, struct hs_bytes code, uintptr_t pc) {
    machine->code = code;
    while (!machine->code.bad && machine->code.at < machine->code.end && machine->location <= pc)
        execute(machine);
    return !machine->code.bad;
}

bool hs_row_at(const struct hs_function *function, uintptr_t pc, struct hs_row *row) {
    struct machine machine;
    machine.function = function;
    machine.location = function->start;
    machine.row = row;
    machine.remembered_count = 0;
    machine.initial = *row = (struct hs_row){0};
    if (!run(&machine, function->prelude, pc)) return false;
    machine.initial = *row;
    return run(&machine, function->program, pc) && row->cfa.how != HS_UNCHANGED &&
           function->return_column < HS_REGISTERS;
}
