// The only code that allocates: site_0 and so on, and map_pages, each reached through caller_0 and
// so on.
#ifndef HEAPSIEVE_COMPOSED_SITES_H
#define HEAPSIEVE_COMPOSED_SITES_H

#include <stddef.h>

enum { SITES = 16, CALLERS = 8 };

// Resizes `old`, or makes a new block if that is null.
void *allocate_at(int site, int caller, void *old, size_t bytes);
void *map_at(int caller, size_t bytes);

#endif
