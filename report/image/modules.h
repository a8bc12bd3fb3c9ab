// The ELF files that are loaded in an image, as its own memory describes them.
#ifndef HEAPSIEVE_REPORT_IMAGE_MODULES_H
#define HEAPSIEVE_REPORT_IMAGE_MODULES_H

#include "report/image/image.h"
#include "sampler/format/attach.h"
#include "sampler/format/layout.h"

struct loaded_module {
    struct hs_module *record; // its range, bias, build id and path, as the symbolizer takes them
    address_ranges writable;  // its .data and .bss, RELRO included
    uint64_t dynamic_address; // each of these is zero if it has none
    uint64_t eh_frame_hdr_address;
    uint64_t tls_address; // of the initial values of its thread-local storage
    uint64_t tls_bytes;
    uint64_t tls_alignment_bytes;
    VECTOR(struct hs_redirection) redirections; // of its symbols, by an attach
    bool is_program;
};
typedef VECTOR(struct loaded_module) loaded_modules; // by address

loaded_modules modules_find(const struct image *image);

// Each returns NULL if there is none.
const struct loaded_module *module_at(const loaded_modules *modules, uint64_t address);
const struct loaded_module *module_of_libc(const loaded_modules *modules);    // glibc's alone
const struct loaded_module *module_of_library(const loaded_modules *modules); // libheapsieve's

// A symbol that the module's dynamic table defines. Its name lasts until the visitor returns.
struct exported_symbol {
    const char *name;
    struct address_range range;
    bool is_function;
};
typedef void export_visitor(const struct exported_symbol *symbol, void *data);
void module_visit_exports(const struct image *image, const struct loaded_module *module,
                          export_visitor *visit, void *data);

// All zero if it defines no such symbol.
struct address_range module_export(const struct image *image, const struct loaded_module *module,
                                   const char *name);

// Likewise for a thread-local variable, as offsets in the module's block.
struct address_range module_tls_export(const struct image *image,
                                       const struct loaded_module *module, const char *name);

bool module_imports_any(const struct image *image, const struct loaded_module *module,
                        const char *const *wanted, size_t wanted_count);

void modules_free(loaded_modules *modules);

#endif
