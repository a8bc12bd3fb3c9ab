#include "report/symbolize/symbolizer.h"

static const char *problem_of(const struct module_files *files) {
    if (files->dwarf) return NULL;
    if (files->lacks_shared)
        return "the file into which dwz moved part of its debug information is missing, unreadable "
               "or of another build. Name a copy of it with --symbols DIR";
    if (section_bytes(files->first.elf, ".debug_info").left ||
        section_bytes(files->richer.elf, ".debug_info").left)
        return "its debug information is damaged, or compressed in an unknown way";
    return NULL;
}

void symbolizer_open(struct symbolizer *symbolizer, const struct hs_module *module,
                     const struct search *search) {
    *symbolizer = (struct symbolizer){.is_open = true};
    struct module_files *files = &symbolizer->files;
    module_files_open(files, module, search, NEED_DEBUG_INFO);
    module_files_add_symbols(files, &symbolizer->symbols);
    symbolizer->lines_problem = problem_of(files);
    if (files->dwarf)
        symbolizer->debug_info = debug_info_new(files->dwarf, files->package.elf);
    else if (files->first.elf)
        symbolizer->quality = SYMBOLS_NAMES;
    else
        symbolizer->quality = files->has_changed ? SYMBOLS_CHANGED : SYMBOLS_MISSING;
}

void symbolizer_find(struct symbolizer *symbolizer, uint64_t address, source_lines *lines) {
    lines->count = 0;
    if (symbolizer->debug_info &&
        !debug_info_find(symbolizer->debug_info, &symbolizer->symbols, address, lines))
        symbolizer->lines_problem =
            "its split debug information was not found. Put its .dwo files where the compiler left "
            "them, or its .dwp file beside it or in a --symbols DIR";
    if (!lines->count) PUSH(*lines, (struct source_line){0});
    // The symbol table has the public alias, and the scope of a C++ function that is not exported.
    struct source_line *outermost = &lines->items[lines->count - 1];
    const char *symbol = symbol_table_alias(&symbolizer->symbols, address, outermost->symbol);
    if (symbol) outermost->symbol = symbol;
}

void symbolizer_close(struct symbolizer *symbolizer) {
    debug_info_free(symbolizer->debug_info);
    symbol_table_free(&symbolizer->symbols);
    module_files_close(&symbolizer->files);
}
