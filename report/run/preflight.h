// Says, before a program starts, what stands in the way of profiling it, and the remedy.
#ifndef HEAPSIEVE_REPORT_RUN_PREFLIGHT_H
#define HEAPSIEVE_REPORT_RUN_PREFLIGHT_H

#include <stdbool.h>

// Returns false if the program should not be started. Otherwise names the library that suits it.
bool preflight(const char *command, const char **library_name);

#endif
