// Tells stacks that leak from stacks that take over another's blocks, as when requests replace what
// a cache was filled with at start-up, or a JIT compiler moves a function.
#ifndef HEAPSIEVE_REPORT_LEAKS_TAKEOVER_H
#define HEAPSIEVE_REPORT_LEAKS_TAKEOVER_H

#include "report/leaks/suspect.h"

// Whether other stacks, of the same line or of blocks of the same size, lost what these parts
// gained, all through the time of that growth.
bool is_takeover(const struct leak_search *search, part_list parts, const struct growth *growth);

#endif
