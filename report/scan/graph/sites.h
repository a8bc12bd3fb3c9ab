// Gives each site of the profile the states and the roots of its samples' blocks.
#ifndef HEAPSIEVE_REPORT_SCAN_GRAPH_SITES_H
#define HEAPSIEVE_REPORT_SCAN_GRAPH_SITES_H

#include "report/scan/graph/search.h"

// Makes the findings' sites, with their states.
void list_sites(const struct graph *graph, const uint8_t *states, struct findings *findings);

// The site of a sample that has a block.
struct found_site *site_of_sample(const struct findings *findings,
                                  const struct scanned_sample *sample);

// Fills in held_by and path_root. A shared block counts for the first root that reaches it.
void list_site_roots(const struct graph *graph, const struct numbering *numbering,
                     const uint32_t *root_places, struct findings *findings);

#endif
