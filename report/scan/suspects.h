// What a scan says of the suspects of `leaks`.
#ifndef HEAPSIEVE_REPORT_SCAN_SUSPECTS_H
#define HEAPSIEVE_REPORT_SCAN_SUSPECTS_H

#include "report/leaks/suspect.h"
#include "report/scan/summary.h"

// Sums a suspect's stacks into an empty site; the caller frees the items of its `held_by`. Returns
// the findings of its process, or NULL if that was not scanned or the suspect is not of the heap.
const struct findings *scan_of_suspect(const struct scan_summary *summary,
                                       const struct suspect *suspect, struct scanned_site *sum);

#endif
