// An ELF file's sections by name, and the kinds of compression that libelf may not know.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SECTIONS_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SECTIONS_H

#include "report/base/memory.h"
#include "report/symbolize/cursor.h"

#include <libelf.h>

// Memory that must outlast the ELF file that points into it.
typedef VECTOR(void *) buffer_list;

// Empty if there is none. ".debug_x" also finds ".zdebug_x". A debug section is still compressed
// until libdw has opened the file. The file may be NULL.
struct cursor section_bytes(Elf *elf, const char *name);

// Expands the sections that zstd compressed. The file must be mapped privately.
void sections_expand_zstd(Elf *elf, buffer_list *buffers);

// The file of symbols inside .gnu_debugdata, or NULL.
Elf *sections_open_debugdata(Elf *elf, buffer_list *buffers);

#endif
