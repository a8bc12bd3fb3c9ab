// Reads one running process again and again. Each address is named once, since a profile's frames
// and sites only ever grow in number.
#ifndef HEAPSIEVE_REPORT_TOP_WATCH_H
#define HEAPSIEVE_REPORT_TOP_WATCH_H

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

// It must not move while it is open.
struct watch {
    struct model
        model; // one process; a node for each of the profile's frames, a site for each site
    struct naming naming;
    struct reading readings[WATCH_READINGS]; // a ring, which begins with the process's start
    size_t reading_count;
    int descriptor; // keeps the file readable after the process ends
    uint32_t live_pid;
};

// Takes the first reading. Complains and returns false unless `target` is one running process. Call
// watch_close whatever the result.
bool watch_open(struct watch *watch, const char *target, directory_list symbols);

// Takes another. Complains and returns false if the profile cannot be read.
bool watch_refresh(struct watch *watch);

// Rates are measured between these. After one reading, the earliest is the process's start.
const struct reading *earliest_reading(const struct watch *watch);
const struct reading *latest_reading(const struct watch *watch);

void watch_close(struct watch *watch);

#endif
