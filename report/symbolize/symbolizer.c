#include "report/symbolize/symbolizer.h"

void symbolizer_open(struct symbolizer *symbolizer, const struct hs_module *module) {
    *symbolizer = (struct symbolizer){0};
    enum file_state state = elf_file_open_module(module, &symbolizer->binary);
    if (!symbolizer->binary.dwarf)
        symbolizer->debug = elf_file_open_debug(module, symbolizer->binary.elf);
    symbol_table_add(&symbolizer->symbols, symbolizer->binary.elf);
    symbol_table_add(&symbolizer->symbols, symbolizer->debug.elf);
    Dwarf *dwarf = symbolizer->binary.dwarf ? symbolizer->binary.dwarf : symbolizer->debug.dwarf;
    if (dwarf)
        symbolizer->debug_info = debug_info_new(dwarf);
    else if (state == FILE_FOUND || symbolizer->debug.elf)
        symbolizer->quality = SYMBOLS_NAMES;
    else
        symbolizer->quality = state == FILE_MISSING ? SYMBOLS_MISSING : SYMBOLS_CHANGED;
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
    elf_file_close(&symbolizer->debug);
    elf_file_close(&symbolizer->binary);
}
