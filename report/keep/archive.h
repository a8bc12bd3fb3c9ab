// The archive: a directory with a snapshot of each process that died abruptly. A file's name
// follows from its profile, and appears only once it is whole, so the directory itself says what is
// saved.
#ifndef HEAPSIEVE_REPORT_KEEP_ARCHIVE_H
#define HEAPSIEVE_REPORT_KEEP_ARCHIVE_H

#include "report/keep/listing.h"
#include "report/model/naming.h"

// Creates the directory if need be. Complains and returns false if it cannot be written to, or is
// one of the sources.
bool archive_prepare(const char *archive, directory_list sources);

bool archive_has(const char *archive, const struct listed_profile *listed);

// Saves the profile, and says so. One that is damaged, or has no `naming`, is copied as it is. If
// the archive cannot take it, the names go into the profile where it lies, to be saved later; it
// then complains unless `is_retry`.
void archive_save(const char *archive, const struct listing *listing,
                  const struct listed_profile *listed, struct naming *naming, bool is_retry);

#endif
