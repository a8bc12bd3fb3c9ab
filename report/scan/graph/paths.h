// Finds one short path to each site from the root that holds most of it.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_PATHS_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_PATHS_H

#include "report/scan/graph/search.h"

// In a longer path, one step with no type or size stands for all but the last of the other blocks.
enum { MAX_PATH_STEPS = 24 };

// Fills in the path of each site that has a path_root. `sources` is from search_breadth_first.
void list_paths(const struct graph *graph, const struct numbering *numbering,
                const uint32_t *sources, const uint32_t *root_places, struct findings *findings);

#endif
