// Files, lines and inlined functions, from DWARF. It keeps its own indexes, since libdw's
// look-ups need .debug_aranges, which clang and rustc may omit, and scan a whole unit each time.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_DEBUG_INFO_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_DEBUG_INFO_H

#include "report/base/memory.h"
#include "report/symbolize/symbol_table.h"

#include <elfutils/libdw.h>

// A place in one function. What is unknown is NULL or zero. The strings belong to libdw.
struct source_line {
    const char *symbol;    // mangled, where the language mangles
    const char *file;      // may be relative
    const char *directory; // what a relative file is relative to
    uint32_t line;
};

typedef VECTOR(struct source_line) source_lines;

struct debug_info;

// The package of split units may be NULL.
struct debug_info *debug_info_new(Dwarf *dwarf, Elf *package);

// Appends the functions at an address: those inlined first, innermost outwards, and last the one
// that holds the code. Appends nothing for an address that no unit covers, or where the linker
// folded code from different lines. The symbols tell live functions from discarded ones. Returns
// false if the address is in a split unit that cannot be found.
bool debug_info_find(struct debug_info *info, const struct symbol_table *symbols, uint64_t address,
                     source_lines *lines);

void debug_info_free(struct debug_info *info);

#endif
