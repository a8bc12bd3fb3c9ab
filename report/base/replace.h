// Writes a whole file so that a failure, such as a full disk, leaves the old one as it was.
// Symbolic links are followed, and an old file keeps its owner and mode. A new one gets `mode`,
// less the umask. Each function returns zero or an error number.
#ifndef HEAPSIEVE_REPORT_BASE_REPLACE_H
#define HEAPSIEVE_REPORT_BASE_REPLACE_H

#include <sys/types.h>

// Puts a new file in the old one's place, atomically.
int file_replace(const char *path, const char *bytes, size_t count, mode_t mode);

// Likewise, if that can be done and loses nothing. Otherwise it writes into what is there: a pipe,
// a device, /dev/stdout, or a file with other names, another owner or a directory that is not ours.
// In a regular file it first takes the room that it needs.
int file_write(const char *path, const char *bytes, size_t count, mode_t mode);

#endif
