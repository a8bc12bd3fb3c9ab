// Takes the bias out of a profile's peak. The sites hold their shares of the highest estimate of
// the live heap, which runs high, since its own noise chose the moment.
#ifndef HEAPSIEVE_REPORT_PARSE_PEAK_H
#define HEAPSIEVE_REPORT_PARSE_PEAK_H

#include "report/parse/profile.h"

// Lowers the header's peak_bytes and the sites' peaks, and gives each site its margins.
void correct_peak(struct profile *profile);

#endif
