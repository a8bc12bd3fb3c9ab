// Attaches and detaches a process, or it and its descendants, and says what became of each.
#ifndef HEAPSIEVE_REPORT_ATTACH_SERVICE_H
#define HEAPSIEVE_REPORT_ATTACH_SERVICE_H

#include "report/attach/harvest.h"

#include <stdio.h>

struct service {
    uint32_t pid;
    bool wants_descendants;
    struct named_output output;
    FILE *out; // for what went well; the rest is complained of

    // All zero at first.
    pid_list attached; // by service_attach
    size_t already;    // found as they were wanted
    size_t detached;
    size_t refused;
    struct harvest harvest;
};

// The library gets the HEAPSIEVE_ variables of our environment, from which `settings` were read.
void service_attach(struct service *service, const char *library_path,
                    const struct hs_settings *settings);

// Whether a process that service_attach attached, or a fork of one, is still sampled.
bool service_is_sampled(const struct service *service);

// After service_attach, this undoes just that. Otherwise it detaches the process and the forks that
// were followed from it, or all of its descendants if those are wanted.
void service_detach(struct service *service);

void service_free(struct service *service);

#endif
