// The function symbols of a module. An address gets a name only if a symbol's size covers it.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOL_TABLE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOL_TABLE_H

#include "report/symbolize/ranges.h"

#include <libelf.h>
#include <stdbool.h>

struct symbol {
    const char *name;
    bool is_local;
};

// All zero is an empty table. The names belong to the ELF files.
struct symbol_table {
    VECTOR(struct symbol) symbols;
    range_list ranges;
};

// Adds a file's .symtab and .dynsym. The file may be NULL.
void symbol_table_add(struct symbol_table *table, Elf *elf);

// The most familiar name of the function that holds the address, or NULL.
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

void symbol_table_free(struct symbol_table *table);

#endif
