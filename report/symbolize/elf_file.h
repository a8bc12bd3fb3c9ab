// Finds the ELF files that describe a module. A file that is not the very build that the process
// had loaded is never returned: its names would be wrong.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_ELF_FILE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_ELF_FILE_H

#include "sampler/layout.h"

#include <elfutils/libdw.h>

// All NULL stands for no file. An open file holds no descriptor.
struct elf_file {
    Elf *elf;
    Dwarf *dwarf; // NULL without debug information
};

enum file_state { FILE_FOUND, FILE_MISSING, FILE_CHANGED };

typedef char build_id_text[2 * HS_MAX_BUILD_ID_BYTES + 1];

// In hexadecimal; empty if there is none.
void format_build_id(const struct hs_module *module, build_id_text text);

enum file_state elf_file_open_module(const struct hs_module *module, struct elf_file *file);

// Looks for a separate debug file by build id, then by the .gnu_debuglink of `binary`, which may
// be NULL.
struct elf_file elf_file_open_debug(const struct hs_module *module, Elf *binary);

void elf_file_close(struct elf_file *file);

#endif
