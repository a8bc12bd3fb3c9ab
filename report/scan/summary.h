// The scans of one or more processes, joined to the names of their sites. Every format renders
// this.
#ifndef HEAPSIEVE_REPORT_SCAN_SUMMARY_H
#define HEAPSIEVE_REPORT_SCAN_SUMMARY_H

#include "report/leaks/suppressions.h"
#include "report/scan/findings.h"

// A root of one scan.
struct root_reference {
    const struct found_root *root;
    double bytes;
};
typedef VECTOR(struct root_reference) root_references; // largest first

// Roots of one kind and name are one.
void add_root_bytes(root_references *list, const struct found_root *root, double bytes);

// A site of the model, in all its threads and processes.
struct scanned_site {
    uint32_t site;
    struct hs_tally states[BLOCK_STATES];
    struct hs_tally lost;      // directly or not
    double max_interval_bytes; // for interval_of; zero if every block was recorded
    double pinned_bytes;
    root_references held_by;
    const struct found_root *path_root; // or NULL
    const struct path_step *path;
    size_t path_count;
};

// The caller frees the items of `held_by`.
void scanned_site_add(struct scanned_site *site, const struct findings *findings,
                      const struct found_site *found);

struct scanned_process {
    struct findings findings;
    uint32_t process;             // the model's, or NONE
    VECTOR(uint32_t) model_sites; // the model's site for each of its profile's, or NONE
};

// All zero is empty.
struct scan_summary {
    VECTOR(struct scanned_process) processes; // never empty; most lost bytes first
    struct block_sum states[BLOCK_STATES];
    struct block_sum lost;
    VECTOR(struct scanned_site) sites; // most lost bytes first, and then most reachable
    VECTOR(const char *) notices;      // of all processes, each once
    bool is_partial;                   // a process was not scanned; a notice says which
    struct string_pool strings;
};

// Takes over the findings of a process that has no profile. Call it before scan_summary_finish.
void scan_summary_add(struct scan_summary *summary, struct findings *findings);

// Notes that so many processes could not be scanned.
void scan_summary_add_failures(struct scan_summary *summary, size_t count);

// Adds the scans that are in the model, which may be NULL, and sums them all. The suppressions are
// for scans that were saved without them. Complains and returns false if a scan is damaged, or if
// there is none.
bool scan_summary_finish(struct scan_summary *summary, const struct model *model,
                         const struct suppressions *suppressions);

// As pass_over_pools, but the notice is the summary's.
void scan_summary_pass_over_pools(struct scan_summary *summary, struct model *model,
                                  const struct string_pool *alloc_fns);

void scan_summary_free(struct scan_summary *summary);

#endif
