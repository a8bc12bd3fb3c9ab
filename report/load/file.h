// Reads profiles from the disk. Files are read, never mapped, since their writers may be busy.
#ifndef HEAPSIEVE_REPORT_LOAD_FILE_H
#define HEAPSIEVE_REPORT_LOAD_FILE_H

#include "report/load/packing.h"
#include "report/load/profile.h"

#include <sys/types.h>

struct profile_file {
    const char *path;
    struct profile profile;
    bool running;      // its process is still writing to it
    uint32_t live_pid; // if it was named by pid: its binaries are under /proc/PID/root. Else zero.
    uid_t owner;
    byte_list image;
    FILE *in;
};

// Reads the file's first profile. Complains and returns false if that is not sound. Otherwise close
// the file afterwards.
bool profile_file_open(const char *path, struct profile_file *file);
void profile_file_close(struct profile_file *file);

// Returns false, having complained, to stop the reading.
typedef bool profile_visitor(const struct profile_file *file, void *data);

// Visits each profile of an open file, then closes it. Only a snapshot may hold several. Complains
// and returns false if one is not sound.
bool profile_file_each(struct profile_file *file, profile_visitor *visit, void *data);

// Reads only the first header. Returns false, in silence, if there is none.
bool profile_file_peek(const char *path, struct hs_header *header);

// Whether the process that made this profile still writes to it.
bool profile_file_is_running(const char *path, const struct hs_header *header);

// Whether it is still in its process's hands, as it is for a moment after the end is recorded.
bool profile_file_is_held(const char *path, const struct hs_header *header);

#endif
