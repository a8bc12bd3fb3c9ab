// Recognises a pool allocator that no list names: a function, or an unnamed address, that is blamed
// for most of the bytes and has many callers. Its frames are marked, and then count as wrappers.
#ifndef HEAPSIEVE_REPORT_ANALYSE_POOLS_H
#define HEAPSIEVE_REPORT_ANALYSE_POOLS_H

#include "report/model/model.h"

// Marks the same pools in all the models, which no filter may have narrowed yet. `alloc_fns` is as
// for wrappers_new. Returns the notice that says so, for the caller to free, or NULL if none is.
char *mark_pools(struct model *models, size_t count, const struct string_pool *alloc_fns);

// Likewise for one model, and adds the notice to it.
void pass_over_pools(struct model *model, const struct string_pool *alloc_fns);

#endif
