// Lengths of time and moments, as people type them.
#ifndef HEAPSIEVE_REPORT_BASE_TIMES_H
#define HEAPSIEVE_REPORT_BASE_TIMES_H

#include <stdbool.h>
#include <stdint.h>

// Reads "90s", "1.5h", "1h30m" or "2 days". Every number needs its unit.
bool read_duration(const char *text, double *seconds);

// Reads "10m" or "10 minutes ago"; "now", "today" or "yesterday"; "14:30", which is today's;
// "2026-03-01", perhaps with a time and a zone; or "@" and Unix's seconds. Without a zone it is
// local time. A moment before 1970 is zero.
bool read_moment(const char *text, uint64_t now_unix_ns, uint64_t *unix_ns);

#endif
