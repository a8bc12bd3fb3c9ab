// Turns the sites of any number of processes into a bounded number of pprof's samples, whose
// allocations never run backwards or jump, since scrapers subtract one scrape from the next.
//
// A sample is a counter. Each site adds what it has allocated since the last scrape to one counter,
// and stays with it. That is its process's own while there is room, then one for its stack in all
// of its program's processes, and then its program's "[other]". A counter ends with its last site.
// One that begins again has another `started` label, and so is new to a scraper.
#ifndef HEAPSIEVE_REPORT_SERVE_COUNTERS_H
#define HEAPSIEVE_REPORT_SERVE_COUNTERS_H

#include "report/serve/ledger.h"

// One site of one process.
struct reading {
    uint64_t key;               // the same in every scrape, even if the site's names change
    const char *account;        // as its program, but of a bounded number of names
    struct pprof_sample sample; // with Go's views
};

typedef VECTOR(struct reading) reading_list;

// Adds the samples to a profile that has its model and time. Replaces `ledger`, which is what the
// last scrape left. Sorts the readings. Returns a notice, for the caller to free, or NULL.
char *count_readings(reading_list *readings, ledger_entries *ledger, struct pprof_profile *profile);

#endif
