// Names the addresses of one module, from the best files that can be found for it.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOLIZER_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SYMBOLIZER_H

#include "report/parse/snapshot_layout.h"
#include "report/symbolize/debug_info.h"
#include "report/symbolize/module_files.h"
#include "report/symbolize/symbol_table.h"

struct symbolizer {
    enum symbol_quality quality;
    const char *lines_problem; // why debug information that exists gave no lines, or NULL
    bool is_open;
    struct module_files files;
    struct symbol_table symbols;
    struct debug_info *debug_info; // or NULL
};

void symbolizer_open(struct symbolizer *symbolizer, const struct hs_module *module,
                     const struct search *search);

// Replaces `lines` with the functions at an ELF address, innermost first. There is always one,
// though all of it may be unknown. The strings last until the symbolizer is closed.
void symbolizer_find(struct symbolizer *symbolizer, uint64_t address, source_lines *lines);

// All zero may be closed too.
void symbolizer_close(struct symbolizer *symbolizer);

#endif
