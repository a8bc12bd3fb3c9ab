// Reads the profiles of a list of targets, and chooses those that count. Of the copies of one
// process's profile, only the latest does. A file that only a directory gave is left out if it is
// not sound, and so is a process that the targets' filter does not keep.
#ifndef HEAPSIEVE_REPORT_LOAD_SELECTION_H
#define HEAPSIEVE_REPORT_LOAD_SELECTION_H

#include "report/load/targets.h"

// What was not counted. All zero is nothing.
struct omissions {
    VECTOR(char *) notices;
    bool lacks_profiles; // a file was left out, now or when one of the snapshots was taken
};

// Returns false, having complained, to stop the reading.
typedef bool profile_visitor(const struct profile_file *file, void *data);

// Visits each profile that counts, holding one in memory at a time. Complains and returns false if
// a file that was named is not sound, or if none is. `lacks_profiles` tells of the unsound files by
// the first visit, unless the targets are those of one run. Free the omissions whatever the result.
bool select_profiles(const struct targets *targets, profile_visitor *visit, void *data,
                     struct omissions *omissions);

// For a command that has no report to put the notices in.
void omissions_print(const struct omissions *omissions);

void omissions_free(struct omissions *omissions);

#endif
