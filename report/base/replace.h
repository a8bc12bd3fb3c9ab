// Writes a whole file so that a failure, such as a full disk, leaves the old one as it was.
// An old file keeps its owner and mode. A new one gets `mode`, less the umask.
#ifndef HEAPSIEVE_REPORT_BASE_REPLACE_H
#define HEAPSIEVE_REPORT_BASE_REPLACE_H

#include <sys/types.h>

// Puts a new file in the place of whatever has this name, atomically. It never follows a link, so
// the directory may be another user's. Returns zero or an error number.
int file_supplant(const char *path, const char *bytes, size_t count, mode_t mode);

// Likewise for a name that the user gave, whose links are followed, if that can be done and loses
// nothing. Otherwise it writes into what is there: a pipe, a device, /dev/stdout, or a file with
// other names, another owner or a directory that is not ours. In a regular file it first takes the
// room that it needs.
int file_write(const char *path, const char *bytes, size_t count, mode_t mode);

// Opens a new private file, with a number before the suffix if its name is taken, even by a link.
// Returns a descriptor, or -1 with errno set. The caller frees the path whatever the result.
int file_create(const char *stem, const char *suffix, char **path);

#endif
