// Reads running processes again and again, and sums them. Each address is named once, since a
// profile's frames and sites only ever grow in number.
#ifndef HEAPSIEVE_REPORT_TOP_WATCH_H
#define HEAPSIEVE_REPORT_TOP_WATCH_H

#include "report/load/selection.h"
#include "report/load/targets.h"
#include "report/model/naming.h"

enum { WATCH_READINGS = 6 };

struct site_reading {
    struct hs_tally total;
    struct hs_tally live;
};

struct reading {
    uint64_t ns;
    VECTOR(struct site_reading) sites;
};

struct watched {
    int descriptor; // keeps the file readable after the process ends
    uint32_t live_pid;
    VECTOR(uint32_t) nodes; // the model's, for each of the profile's frames
};

// It must not move while it is open. A process that ends leaves the model, unless it is the last.
// So all of them are running if the first is.
struct watch {
    struct model model; // it has no parts, and a site keeps its number
    struct naming naming;
    struct omissions omissions; // as of the start
    struct index nodes;
    struct index sites;
    struct index known;             // by pid and start: every process that was ever watched
    VECTOR(struct watched) watched; // for each of the model's processes
    VECTOR(struct sums) ended;      // for each site, the total of the processes that have left
    uint64_t ended_allocated_bytes;
    uint32_t ancestor;       // the pid whose new descendants join, or zero
    struct hs_header origin; // of the first process, on whose clock the readings are
    struct reading readings[WATCH_READINGS]; // a ring, which begins with that process's start
    size_t reading_count;
    bool blames_pools;
};

// Takes the first reading. Complains and returns false as running_find does. Call watch_close
// whatever the result.
bool watch_open(struct watch *watch, const char *target, bool wants_descendants,
                directory_list symbols, bool blames_pools);

// Takes another. Complains and returns false if a profile cannot be read.
bool watch_refresh(struct watch *watch);

// Rates are measured between these. After one reading, the earliest is the process's start.
const struct reading *earliest_reading(const struct watch *watch);
const struct reading *latest_reading(const struct watch *watch);

void watch_close(struct watch *watch);

#endif
