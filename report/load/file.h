// Reads profiles from the disk. Files are read, never mapped, since their writers may be busy.
#ifndef HEAPSIEVE_REPORT_LOAD_FILE_H
#define HEAPSIEVE_REPORT_LOAD_FILE_H

#include "report/parse/packing.h"
#include "report/parse/peek.h"

#include <sys/types.h>

struct profile_file {
    const char *path;
    struct profile profile;
    bool running;      // its process is still writing to it
    uint32_t live_pid; // if it was named by pid: its binaries are under /proc/PID/root. Else zero.
    uint32_t writer;   // the pid that profile_file_measure found, or zero
    uid_t owner;
    byte_list image;
    FILE *in;
};

// Reads the file's first profile. Complains and returns false if that is not sound. Otherwise close
// the file afterwards.
bool profile_file_open(const char *path, struct profile_file *file);
void profile_file_close(struct profile_file *file);

// As profile_file_open, but returns NULL or what is wrong, to follow the file's name. Free that,
// and close the file, whatever the result.
char *profile_file_try(const char *path, struct profile_file *file);

// The library reads the resident size only when the process allocates. This brings the header's
// peak_anonymous_bytes up to date, if the process is running and can be seen.
void profile_file_measure(struct profile_file *file);

// Reads the next profile, which only a snapshot may have. Returns false at the end, or with
// `*problem` set as above.
bool profile_file_next(struct profile_file *file, char **problem);

#endif
