// The scans of one or more processes, joined to the names of their sites. Every format renders
// this.
#ifndef HEAPSIEVE_REPORT_SCAN_SUMMARY_H
#define HEAPSIEVE_REPORT_SCAN_SUMMARY_H

#include "report/model/model.h"
#include "report/scan/findings.h"

// A root of one scan.
struct root_reference {
    const struct found_root *root;
    double bytes;
};

// A site of the model, in all its threads and processes.
struct scanned_site {
    uint32_t site;
    struct hs_tally states[BLOCK_STATES];
    struct hs_tally lost;      // directly or not
    double max_interval_bytes; // for interval_of; zero if every block was recorded
    double pinned_bytes;
    VECTOR(struct root_reference) held_by; // largest first; like roots of several processes are one
    const struct found_root *path_root;    // or NULL
    const struct path_step *path;
    size_t path_count;
};

struct scanned_process {
    struct findings findings;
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

void scan_summary_free(struct scan_summary *summary);

#endif
