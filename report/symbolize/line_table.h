// One unit's table of lines, with its sequences kept apart. libdw sorts all rows together, so those
// of a function that the linker discarded, which count up from zero, mix with those of live code.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_LINE_TABLE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_LINE_TABLE_H

#include "report/symbolize/cursor.h"
#include "report/symbolize/ranges.h"

struct line_row {
    uint64_t address;
    uint32_t file; // in the unit's table of files
    uint32_t line;
};

struct line_sequence {
    size_t first_row;
    size_t end_row;
};

struct line_table {
    VECTOR(struct line_row) rows;
    VECTOR(struct line_sequence) sequences;
    range_list ranges; // owned by sequences; they overlap where the linker folded functions
};

// Runs the line program at the cursor. Keeps the whole sequences that begin inside `code`.
struct line_table line_table_read(struct cursor program, const range_list *code);

// The row for an address that a sequence holds.
const struct line_row *line_table_row(const struct line_table *table, size_t sequence,
                                      uint64_t address);

void line_table_free(struct line_table *table);

#endif
