// Reads profiles from the disk. Files are read, never mapped, since their writers may be busy.
#ifndef HEAPSIEVE_REPORT_LOAD_FILE_H
#define HEAPSIEVE_REPORT_LOAD_FILE_H

#include "report/load/profile.h"

struct profile_file {
    const char *path;
    struct profile profile;
    bool running;      // its process is still writing to it
    uint32_t live_pid; // if it was named by pid: its binaries are under /proc/PID/root. Else zero.
    char *bytes;
};

// Complains and returns false if the file is no sound profile. Otherwise close it afterwards.
bool profile_file_open(const char *path, struct profile_file *file);
void profile_file_close(struct profile_file *file);

// Reads only the header. Returns false, in silence, if there is none.
bool profile_file_peek(const char *path, struct hs_header *header);

// Whether the process that made this profile still writes to it.
bool profile_file_is_running(const char *path, const struct hs_header *header);

#endif
