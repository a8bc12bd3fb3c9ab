// Folds the dominator tree into one that a person can read.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_HOLDERS_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_HOLDERS_H

#include "report/scan/graph/dominators.h"

enum { MAX_HOLDERS = 2000 };

// Fills in the findings' holders. `sizes` and `types` are by number, and `root_places` is what
// list_roots returned.
void list_holders(const struct graph *graph, const struct numbering *numbering,
                  const struct dominators *tree, const uint64_t *sizes, const uint32_t *types,
                  const uint32_t *root_places, struct findings *findings);

#endif
