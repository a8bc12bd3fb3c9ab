// Names the addresses of one module, from the best files that can be found for it.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOLIZER_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOLIZER_H

#include "report/symbolize/debug_info.h"
#include "report/symbolize/elf_file.h"
#include "report/symbolize/symbol_table.h"

enum symbol_quality {
    SYMBOLS_LINES,   // debug information
    SYMBOLS_NAMES,   // symbol tables alone, perhaps only of exported functions
    SYMBOLS_MISSING, // the file is gone or unreadable
    SYMBOLS_CHANGED, // the file is another build
};

struct symbolizer {
    enum symbol_quality quality;
    struct elf_file binary;
    struct elf_file debug;
    struct symbol_table symbols;
    struct debug_info *debug_info; // or NULL
};

void symbolizer_open(struct symbolizer *symbolizer, const struct hs_module *module);

// Replaces `lines` with the functions at an ELF address, innermost first. There is always one,
// though all of it may be unknown. The strings last until the symbolizer is closed.
void symbolizer_find(struct symbolizer *symbolizer, uint64_t address, source_lines *lines);

// All zero may be closed too.
void symbolizer_close(struct symbolizer *symbolizer);

#endif
