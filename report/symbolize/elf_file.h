// An open ELF file, and the proof of which build it is.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_ELF_FILE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_ELF_FILE_H

#include "report/symbolize/sections.h"
#include "sampler/format/layout.h"

#include <elfutils/libdw.h>

// All NULL stands for no file. An open file holds no descriptor.
struct elf_file {
    Elf *elf;
    Dwarf *dwarf;   // NULL without debug information
    Elf *debugdata; // the symbols that a stripped file keeps compressed, or NULL
    buffer_list buffers;
    char *path; // with links resolved, or NULL
    uint64_t bytes;
    uint64_t mtime_ns;
};

// Only the first HS_MAX_BUILD_ID_BYTES of a longer id count.
struct build_id {
    const uint8_t *bytes;
    size_t count;
};

typedef char build_id_text[2 * HS_MAX_BUILD_ID_BYTES + 1];

struct build_id build_id_of(const struct hs_module *module);

// In hexadecimal; empty if there is none.
void format_build_id(struct build_id id, build_id_text text);

// Closes the descriptor, which may be -1. Debug information is slow to open if it is compressed.
struct elf_file elf_file_open(int descriptor, bool wants_dwarf);

bool elf_file_has_build_id(const struct elf_file *file, struct build_id id);
// The file that holds what dwz moved out of this one. The id is empty if there is none.
struct supplement {
    const char *name;
    struct build_id id;
};

struct supplement elf_file_supplement(const struct elf_file *file);
bool elf_file_is_supplement(const struct elf_file *file, struct build_id id);

bool elf_file_has_checksum(const struct elf_file *file, uint32_t checksum);
bool elf_file_has_symtab(const struct elf_file *file);

// Whether it is the very build that the process had loaded.
bool elf_file_is_module(const struct elf_file *file, const struct hs_module *module);

void elf_file_close(struct elf_file *file);

#endif
