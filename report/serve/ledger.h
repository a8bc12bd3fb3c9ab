// What the children that answer pprof's routes remember from one scrape to the next. It is a file
// in memory, of bounded size, with a section for each choice of processes.
#ifndef HEAPSIEVE_REPORT_SERVE_LEDGER_H
#define HEAPSIEVE_REPORT_SERVE_LEDGER_H

#include "report/render/pprof/samples.h"

struct ledger_entry {
    uint64_t key;
    uint64_t link; // a site's counter, or when a counter started
    struct pprof_value allocated;
};

typedef VECTOR(struct ledger_entry) ledger_entries;

// Returns its descriptor, or -1.
int ledger_open(void);

// Waits until no other child has that section, and keeps it until this one ends. Returns its
// entries, for the caller to free.
ledger_entries ledger_take(int ledger, uint64_t section);

// Replaces the section's entries, and keeps them for `seconds`. Those that were written longest
// ago make room. Returns false if they cannot be stored.
bool ledger_put(int ledger, uint64_t section, const ledger_entries *entries, unsigned seconds);

#endif
