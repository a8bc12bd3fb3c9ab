// How allocated bytes are distributed over block sizes and over lifetimes.
#ifndef HEAPSIEVE_REPORT_ANALYSE_HISTOGRAMS_H
#define HEAPSIEVE_REPORT_ANALYSE_HISTOGRAMS_H

#include "report/analyse/delta.h"

// All zero is empty.
struct histograms {
    struct hs_tally sizes[HS_SIZE_CLASSES];
    struct hs_tally lifetimes[HS_LIFETIME_CLASSES]; // of freed blocks; bytes and variance only
    double bytes;
};

struct histograms histograms_of_process(const struct model *model, const struct process *process);

// Finds the size classes of each site.
struct site_classes {
    const struct model *model;
    uint32_t *last;     // for each site, a class or NONE
    uint32_t *previous; // for each class, another of its site or NONE
};

struct site_classes site_classes_new(const struct model *model);
void histograms_add_site(struct histograms *histograms, const struct site_classes *classes,
                         uint32_t site);
void site_classes_free(struct site_classes *classes);

// Both ends are included.
uint64_t least_size_bytes(size_t size_class);
uint64_t most_size_bytes(size_t size_class);

// A class ends where the next begins. The last has no end.
uint64_t least_lifetime_ns(size_t lifetime_class);

#endif
