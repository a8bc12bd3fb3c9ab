// Where a scan begins: the memory and registers that the program can reach without the heap.
#ifndef HEAPSIEVE_REPORT_SCAN_ROOTS_H
#define HEAPSIEVE_REPORT_SCAN_ROOTS_H

#include "report/heap/heap.h"
#include "report/scan/root_list.h"
#include "report/symbolize/search.h"

void roots_find(struct roots *roots, const struct image *image, const loaded_modules *modules,
                const struct heap *heap, const struct search *search);

void roots_free(struct roots *roots);

#endif
