// One kind of a module's symbols. An address gets a name only if a symbol's size covers it.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOL_TABLE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOL_TABLE_H

#include "report/symbolize/ranges.h"

#include <libelf.h>
#include <stdbool.h>

struct symbol {
    const char *name;
    bool is_local;
};

enum symbol_kind { SYMBOL_CODE, SYMBOL_DATA, SYMBOL_TLS, SYMBOL_KINDS };

// All zero is an empty table of functions. The names belong to the ELF files.
struct symbol_table {
    enum symbol_kind kind;
    VECTOR(struct symbol) symbols;
    range_list ranges;
};

// Adds a file's .symtab and .dynsym. The file may be NULL.
void symbol_table_add(struct symbol_table *table, Elf *elf);

// The most familiar symbol that holds the address, or NULL. Its owner is its place in `symbols`.
const struct range *symbol_table_range(const struct symbol_table *table, uint64_t address);

// That symbol's name, or NULL.
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

// Likewise, but prefers the function that the debug information names, which may be NULL, unless
// that is a private alias. Functions that were folded into one share an address too.
const char *symbol_table_alias(const struct symbol_table *table, uint64_t address,
                               const char *function);

void symbol_table_free(struct symbol_table *table);

#endif
