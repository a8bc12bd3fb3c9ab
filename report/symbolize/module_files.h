// Finds the ELF files that describe a module. A file that is not the very build that the process
// had loaded is never returned: its names would be wrong.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_MODULE_FILES_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_MODULE_FILES_H

#include "report/symbolize/elf_file.h"
#include "report/symbolize/search.h"
#include "report/symbolize/symbol_table.h"

struct module_files {
    struct elf_file first;   // the first found, which is the binary if that is still there
    struct elf_file richer;  // one with the symbols or debug information that `first` lacks
    struct elf_file shared;  // what dwz moved out of the debug information
    struct elf_file package; // the .dwp file
    Dwarf *dwarf;            // complete debug information, or NULL
    bool has_changed;        // another build is at the module's path
    bool lacks_shared;       // so `dwarf` is NULL
};

// The search ends once this is found. Debug information is opened only if it is needed.
enum module_need { NEED_ANY_FILE, NEED_SYMBOLS, NEED_DEBUG_INFO };

void module_files_open(struct module_files *files, const struct hs_module *module,
                       const struct search *search, enum module_need need);

void module_files_add_symbols(const struct module_files *files, struct symbol_table *table);

// All zero may be closed too.
void module_files_close(struct module_files *files);

#endif
