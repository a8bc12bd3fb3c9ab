// What came and went in a process between two moments, such as the ends of an epoch.
#ifndef HEAPSIEVE_REPORT_ANALYSE_DELTA_H
#define HEAPSIEVE_REPORT_ANALYSE_DELTA_H

#include "report/model/model.h"

// What the epoch after the last mark is called.
#define OPEN_EPOCH "open"

struct amount {
    double bytes;
    struct interval interval;
};

// before + allocated - freed = after, but that freed is never below zero.
struct delta {
    uint64_t start_ns;
    uint64_t end_ns;
    struct amount before;
    double allocated_bytes; // counted
    struct amount freed;
    struct amount after;
};

struct amount amount_of(double bytes, double variance, double max_interval_bytes);
struct amount live_at_point(const struct process *process, const struct hs_point *point);

// Whether sampling was ever off. What was allocated then cannot be told from what was freed.
bool was_stopped(const struct process *process);

// Of the whole run, and of about its last tenth.
struct delta whole_delta(const struct process *process);
struct delta recent_delta(const struct process *process);

// An index of process->epochs.count is the open epoch.
struct delta epoch_delta(const struct process *process, size_t index);
const char *epoch_name(const struct process *process, size_t index);

// Divides by the delta's duration. Gives zero if it has none.
double per_second(const struct delta *delta, double bytes);

#endif
