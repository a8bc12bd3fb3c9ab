// The symbols of an image's modules. A module's files are opened when it is first asked about.
#ifndef HEAPSIEVE_REPORT_SCAN_NAMES_H
#define HEAPSIEVE_REPORT_SCAN_NAMES_H

#include "report/image/modules.h"
#include "report/symbolize/search.h"
#include "report/symbolize/symbol_table.h"

struct found_symbol {
    const char *name; // as the linker has it, until the names are closed; NULL if there is none
    struct address_range range;
};

// The arguments must outlive it.
struct module_names *module_names_open(const struct image *image, const loaded_modules *modules,
                                       const struct search *search);

// Addresses are the image's, but for SYMBOL_TLS they are offsets in the module's storage.
struct found_symbol module_symbol_at(struct module_names *names, const struct loaded_module *module,
                                     enum symbol_kind kind, uint64_t address);

void module_names_close(struct module_names *names);

#endif
