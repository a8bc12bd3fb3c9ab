// Scans processes and cores: takes the image, finds the blocks and the roots, and analyses them.
#ifndef HEAPSIEVE_REPORT_SCAN_SCANNER_H
#define HEAPSIEVE_REPORT_SCAN_SCANNER_H

#include "report/leaks/suppressions.h"
#include "report/load/targets.h"
#include "report/scan/findings.h"

struct scan_options {
    struct suppressions suppressions;
    directory_list symbols;
    bool is_exiting; // as in freeze_request
};

// Each of these complains and returns false if it could not scan.

// Free the findings whatever the result.
bool scan_core(const char *path, const struct scan_options *options, struct findings *findings);

// Likewise. If the findings have a profile, they are added to the targets' scans too.
bool scan_process(uint32_t pid, const struct scan_options *options, struct findings *findings,
                  struct targets *targets);

// Adds a scan of each target whose process is running and has none, and fails if there is one but
// none succeeds.
bool scan_running(struct targets *targets, const struct scan_options *options);

void scan_options_free(struct scan_options *options);

#endif
