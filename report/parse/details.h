// The checks on records that tell more than sums: samples, size classes, histories, the timeline,
// epochs, mappings and the breakdown. References are left to the parser, which knows where records
// start.
#ifndef HEAPSIEVE_REPORT_PARSE_DETAILS_H
#define HEAPSIEVE_REPORT_PARSE_DETAILS_H

#include "sampler/format/layout.h"

#include <stdbool.h>
#include <stddef.h>

// No sum of bytes or blocks comes near this, and it converts to any 64-bit integer.
#define MAX_SUM 0x1p62

// Each fails on a sum that is not finite or is too large. Adding and subtracting may leave one a
// little below zero, which they round up.
bool clean_sum(double *sum, double most);
bool clean_tally(struct hs_tally *tally);

bool is_sound_epoch_end(const struct hs_epoch_end *end);

// Fails if the sum grows too large. A reservation adds nothing.
bool add_mapping(struct hs_tally *tally, const struct hs_mapping *mapping);

// Whether a record of one of the kinds above has every number in range.
bool is_sound_detail(const struct hs_record *record);

#endif
