// The sums that every format of `scan` shows.
#ifndef HEAPSIEVE_REPORT_RENDER_SCAN_SUMS_H
#define HEAPSIEVE_REPORT_RENDER_SCAN_SUMS_H

#include "report/scan/summary.h"

void add_block_sum(struct block_sum *sum, struct block_sum more);

// The findings of all processes as one, in which like roots and like classes are one. It has no
// holders, sites or notices, and borrows its strings. findings_free releases it.
struct findings sum_findings(const struct scan_summary *summary);

// Whether all that is lost was found, and nothing else was called lost.
bool is_scan_complete(const struct findings *findings);

// One of a site's tallies, as the live view of sums that know its intervals.
struct sums scanned_sums(const struct model *model, const struct scanned_site *site,
                         const struct hs_tally *tally);

// The model's site for a site of one process's findings. NONE stays NONE.
uint32_t model_site_of(const struct scanned_process *process, uint32_t site);

#endif
