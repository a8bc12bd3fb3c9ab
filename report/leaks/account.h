// Where one process's memory changed in the second half of its run. Nothing drops out:
//
//     resident  = live heap + beyond the live heap
//     live heap = suspects + stacks that were left out + the rest
#ifndef HEAPSIEVE_REPORT_LEAKS_ACCOUNT_H
#define HEAPSIEVE_REPORT_LEAKS_ACCOUNT_H

#include "report/analyse/resident.h"
#include "report/leaks/steps.h"
#include "report/leaks/suspect.h"

enum { MOST_GAINERS = 3 };

struct gainer {
    uint32_t site; // the largest of the line
    double bytes;
};

// All bytes are changes, except for the last two figures. What is not known is NAN.
struct account {
    uint32_t process;
    double from_seconds, to_seconds;
    double resident_bytes;
    double heap_bytes;
    double suspect_bytes;
    double left_out_bytes;
    double rest_bytes;
    struct steps steps; // of the rest: late rises that are no suspects
    size_t gainer_count;
    struct gainer gainers[MOST_GAINERS]; // the lines of the rest that gained most
    double allocator_bytes;              // resident at the end, free and held by the allocator
    double outside_bytes;                // resident at the end, anonymous and outside the heap
};

// To be called once the growing stacks are reported. The run must not be too short.
struct account account_of(const struct leak_search *search, const struct resident *resident);

#endif
