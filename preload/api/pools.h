// Notices from a program's own pools. An object takes the same way as a block from malloc, under
// its address with HS_POOL_BIT. heapsieve.h has the contracts.
#ifndef HEAPSIEVE_PRELOAD_API_POOLS_H
#define HEAPSIEVE_PRELOAD_API_POOLS_H

#include <stddef.h>

void *hs_pool_chunk(void *(*allocate)(size_t bytes), size_t bytes);
void hs_pool_allocated(const void *object, size_t bytes);
void hs_pool_freed(const void *object);
void hs_pool_cleared(const void *start, size_t bytes);

#endif
