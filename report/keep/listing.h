// The profiles in one directory, found by their contents. The directory may be another user's, and
// may change at any moment: no link is followed, and a file that is opened again is checked again.
#ifndef HEAPSIEVE_REPORT_KEEP_LISTING_H
#define HEAPSIEVE_REPORT_KEEP_LISTING_H

#include "report/process/liveness.h"

#include <sys/stat.h>

struct listed_profile {
    char *name;
    struct stat status;
    uint64_t started_unix_ns;
    uint64_t changed_unix_ns; // the later of its last record and its file's time
    uint64_t spare_bytes;     // of the file's length, past the last record
    bool has_end;
    bool is_users;      // a snapshot or a copy that someone asked for
    bool awaits_saving; // the archive sets this, and it is not deleted meanwhile
};

struct listing {
    const char *directory; // borrowed
    int descriptor;
    VECTOR(struct listed_profile) profiles; // the longest unchanged first
    VECTOR(char *) problems; // "PATH: CAUSE", for what looks like a profile and cannot be read
};

// Returns zero or an error number. Close the listing whatever the result.
int listing_open(struct listing *listing, const char *directory);
void listing_close(struct listing *listing);

// For the caller to free.
char *listing_path(const struct listing *listing, const char *name);

struct opened_profile {
    int descriptor;
    char path[32]; // leads to this very file, whatever becomes of its name
    struct stat status;
    enum liveness liveness;
    struct hs_header header; // read after `liveness`, so that an exit does not look like a kill
};

// Returns false if the name no longer leads to that profile. Otherwise close the descriptor.
bool listing_reopen(const struct listing *listing, const struct listed_profile *listed,
                    struct opened_profile *opened);

// Whether the name leads to that file, and is no link.
bool listing_names(const struct listing *listing, const char *name, const struct stat *file);

#endif
