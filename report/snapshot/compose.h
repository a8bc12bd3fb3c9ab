// Makes a snapshot out of a profile, or a fresh one out of a snapshot.
#ifndef HEAPSIEVE_REPORT_SNAPSHOT_COMPOSE_H
#define HEAPSIEVE_REPORT_SNAPSHOT_COMPOSE_H

#include "report/load/file.h"
#include "report/model/naming.h"

// Appends the snapshot to a stream. `signal` is what killed the process, or zero if that is not
// known. Use one `naming` for many profiles, and each binary is read once. Complains and returns
// false if the snapshot would be too large to read back.
bool compose_snapshot(FILE *out, struct naming *naming, const struct profile_file *file, int signal,
                      bool is_from_partial_set);

// Marks a composed snapshot as one that nobody asked for, which `prune` treats as its profile.
static inline void mark_automatic(byte_list *snapshot) {
    ((struct hs_header *)snapshot->items)->flags |= HS_FLAG_AUTOMATIC;
}

#endif
