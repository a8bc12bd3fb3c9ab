// Keeps a recent judgement of each running process, within a hundredth of a processor. Each round
// is a child that judges some processes of one program, those that have waited and changed most.
#ifndef HEAPSIEVE_REPORT_SERVE_ANALYSIS_H
#define HEAPSIEVE_REPORT_SERVE_ANALYSIS_H

#include "report/serve/judgement.h"

#include <sys/types.h>

// Times are on the monotonic clock.
struct dossier {
    struct judgement judgement;
    uint64_t judged_ns; // when the round that judged it began, or else when it was first seen
    uint64_t tried_ns;  // likewise, for a round that may have failed
    double live_bytes;  // these two as they were then
    uint64_t resident_bytes;
    bool is_in_round;
    bool has_failed; // the latest round that took it in gave no judgement of it
    bool goes_alone; // that round died, perhaps of another process's profile
};

// All zero to begin with.
struct analysis {
    VECTOR(struct dossier) dossiers;
    struct index keys; // beside them
    double credit_seconds;
    uint64_t credited_ns;
    uint64_t listed_ns; // the refresh of the fleet that the dossiers follow
    pid_t child;        // or zero
    int results;        // a file that the child writes
    uint64_t failed_rounds;
    double cpu_seconds;
};

// Takes the results of a round that has ended, and starts another if one is due and paid for. It
// never waits, and may refresh the fleet. Call it about once a second.
void analysis_tick(struct analysis *analysis, struct fleet *fleet, directory_list symbols);

// NULL unless the process was running at the latest tick.
const struct dossier *analysis_find(const struct analysis *analysis, struct process_key key);

// Ends the child too.
void analysis_free(struct analysis *analysis);

#endif
