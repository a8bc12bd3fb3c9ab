// Split units in a .dwp file, which libdw reads only from version 0.191. A unit's parts of the
// package are shown to libdw as a .dwo file of their own. Its range lists are read here, since they
// depend on a skeleton that libdw then does not know.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_PACKAGE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_PACKAGE_H

#include "report/symbolize/ranges.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct packaged_unit;

// The file may be NULL.
bool is_package(Elf *elf);

// Sets `split` to the unit that has the skeleton's id, or returns NULL. The package may be NULL.
struct packaged_unit *packaged_unit_open(Elf *package, Dwarf_Die *skeleton, Dwarf_Die *split);

// Adds the ranges of an entry's DW_AT_ranges. Returns false if it has no such attribute.
bool packaged_unit_ranges(const struct packaged_unit *unit, Dwarf_Die *die, range_list *ranges);

// NULL may be closed too.
void packaged_unit_close(struct packaged_unit *unit);

#endif
