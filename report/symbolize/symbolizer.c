#include "report/symbolize/symbolizer.h"

void symbolizer_open(struct symbolizer *symbolizer, const struct hs_module *module,
                     const struct search *search) {
    *symbolizer = (struct symbolizer){.is_open = true};
    struct module_files *files = &symbolizer->files;
    module_files_open(files, module, search, NEED_DEBUG_INFO);
    symbol_table_add(&symbolizer->symbols, files->first.elf);
    symbol_table_add(&symbolizer->symbols, files->richer.elf);
    if (files->dwarf)
        symbolizer->debug_info = debug_info_new(files->dwarf);
    else if (files->first.elf)
        symbolizer->quality = SYMBOLS_NAMES;
    else
        symbolizer->quality = files->has_changed ? SYMBOLS_CHANGED : SYMBOLS_MISSING;
}

void symbolizer_find(struct symbolizer *symbolizer, uint64_t address, source_lines *lines) {
    lines->count = 0;
    if (symbolizer->debug_info) debug_info_find(symbolizer->debug_info, address, lines);
    if (!lines->count) PUSH(*lines, (struct source_line){0});
    // The symbol table has the public alias, and the scope of a C++ function that is not exported.
    const char *symbol = symbol_table_find(&symbolizer->symbols, address);
    if (symbol) lines->items[lines->count - 1].symbol = symbol;
}

void symbolizer_close(struct symbolizer *symbolizer) {
    debug_info_free(symbolizer->debug_info);
    symbol_table_free(&symbolizer->symbols);
    module_files_close(&symbolizer->files);
}
