// Finds the file that the kernel will load for a command.
#ifndef HEAPSIEVE_REPORT_RUN_LOOKUP_H
#define HEAPSIEVE_REPORT_RUN_LOOKUP_H

#include <stdbool.h>

// Searches PATH and follows #! lines, also through env. Returns a new string, or NULL if the
// command leads to nothing that can be run.
char *lookup_executable(const char *command, bool *is_script);

#endif
