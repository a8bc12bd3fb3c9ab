// Puts snapshots on the disk. A file is replaced atomically, or is left as it was.
#ifndef HEAPSIEVE_REPORT_SNAPSHOT_SAVE_H
#define HEAPSIEVE_REPORT_SNAPSHOT_SAVE_H

#include "report/load/targets.h"
#include "report/symbolize/search.h"

// Writes all the targets into one file; "-" is the standard output. Complains and returns false
// on failure.
bool save_snapshot(const struct targets *targets, directory_list symbols, const char *path);

// Likewise, into memory. Free the bytes whatever the result.
bool snapshot_in_memory(const struct targets *targets, directory_list symbols, byte_list *bytes);

// Replaces each profile whose process has ended by its snapshot. `signal`, unless zero, is what
// killed our own child. Stops with a complaint at the first that cannot be written.
void snapshot_in_place(const struct targets *targets, int signal);

#endif
