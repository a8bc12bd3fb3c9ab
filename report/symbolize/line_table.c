#include "report/symbolize/line_table.h"

#include <dwarf.h>
#include <stdlib.h>

struct machine {
    struct line_table table;
    const range_list *code;
    struct cursor program;
    struct cursor operand_counts; // of the standard opcodes
    uint64_t instruction_bytes;
    int line_base;
    unsigned line_range;
    unsigned opcode_base;
    struct line_row row;
    size_t first_row; // of this sequence
};

static const struct line_row initial_row = {.file = 1, .line = 1};

static bool read_header(struct machine *machine, struct cursor section) {
    uint64_t length = cursor_number(&section, 4);
    size_t offset_bytes = length == UINT32_MAX ? 8 : 4;
    if (offset_bytes == 8) length = cursor_number(&section, 8);
    struct cursor unit = cursor_take(&section, length);
    uint64_t version = cursor_number(&unit, 2);
    if (version >= 5) cursor_take(&unit, 2); // the sizes of an address and a segment
    struct cursor header = cursor_take(&unit, cursor_number(&unit, offset_bytes));
    machine->instruction_bytes = cursor_number(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); // operations in an instruction, and is_stmt
    machine->line_base = (int)(cursor_number(&header, 1) ^ 0x80) - 0x80;
    machine->line_range = (unsigned)cursor_number(&header, 1);
    machine->opcode_base = (unsigned)cursor_number(&header, 1);
    machine->operand_counts = header;
    machine->program = unit;
    return version >= 2 && version <= 5 && machine->line_range && machine->opcode_base;
}

static void end_sequence(struct machine *machine) {
    struct line_table *table = &machine->table;
    size_t first = machine->first_row;
    if (first < table->rows.count &&
        ranges_holding(machine->code, table->rows.items[first].address, NULL)) {
        ranges_add(&table->ranges, table->rows.items[first].address, machine->row.address,
                   table->sequences.count);
        PUSH(table->sequences, (struct line_sequence){first, table->rows.count});
        machine->first_row = table->rows.count;
    }
    table->rows.count = machine->first_row;
    machine->row = initial_row;
}

static void run_extended(struct machine *machine) {
    struct cursor operands =
        cursor_take(&machine->program, cursor_leb128(&machine->program, false));
    uint64_t opcode = cursor_number(&operands, 1);
    if (opcode == DW_LNE_end_sequence) end_sequence(machine);
    if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_number(&operands, operands.left);
}

static void skip_operands(struct machine *machine, unsigned opcode) {
    struct cursor counts = machine->operand_counts;
    cursor_take(&counts, opcode - 1);
    for (uint64_t count = cursor_number(&counts, 1); count; count--)
        cursor_leb128(&machine->program, false);
}

static uint64_t bytes_of_special(const struct machine *machine, unsigned opcode) {
    return (opcode - machine->opcode_base) / machine->line_range * machine->instruction_bytes;
}

static void run_opcode(struct machine *machine, unsigned opcode) {
    struct line_row *row = &machine->row;
    struct cursor *program = &machine->program;
    if (opcode >= machine->opcode_base) {
        row->address += bytes_of_special(machine, opcode);
        row->line +=
            (uint32_t)machine->line_base + (opcode - machine->opcode_base) % machine->line_range;
        opcode = DW_LNS_copy;
    }
    switch (opcode) {
    case 0: run_extended(machine); break;
    case DW_LNS_copy: PUSH(machine->table.rows, *row); break;
    case DW_LNS_advance_pc:
        row->address += cursor_leb128(program, false) * machine->instruction_bytes;
        break;
    case DW_LNS_advance_line: row->line += (uint32_t)cursor_leb128(program, true); break;
    case DW_LNS_set_file: row->file = (uint32_t)cursor_leb128(program, false); break;
    case DW_LNS_const_add_pc: row->address += bytes_of_special(machine, UINT8_MAX); break;
    case DW_LNS_fixed_advance_pc: row->address += cursor_number(program, 2); break;
    default: skip_operands(machine, opcode);
    }
}

struct line_table line_table_read(struct cursor program, const range_list *code) {
    struct machine machine = {.code = code, .row = initial_row};
    if (read_header(&machine, program))
        while (machine.program.left)
            run_opcode(&machine, (unsigned)cursor_number(&machine.program, 1));
    ranges_sort(&machine.table.ranges);
    return machine.table;
}

const struct line_row *line_table_row(const struct line_table *table, size_t sequence,
                                      uint64_t address) {
    size_t low = table->sequences.items[sequence].first_row,
           high = table->sequences.items[sequence].end_row;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (table->rows.items[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    return &table->rows.items[low];
}

void line_table_free(struct line_table *table) {
    free(table->rows.items);
    free(table->sequences.items);
    free(table->ranges.items);
}
