// Tells the C++ type of a block from its first word, if that points into a vtable.
#ifndef HEAPSIEVE_REPORT_SCAN_TYPES_H
#define HEAPSIEVE_REPORT_SCAN_TYPES_H

#include "report/image/modules.h"
#include "report/symbolize/search.h"

// The arguments must outlive it.
struct type_finder *type_finder_open(const struct image *image, const loaded_modules *modules,
                                     const struct search *search);

// NULL if the word names no type. Equal names are equal pointers, which last until the finder is
// closed. It is quick enough to call for every block, from one thread at a time.
const char *type_of_first_word(struct type_finder *finder, uint64_t word);

void type_finder_close(struct type_finder *finder);

#endif
