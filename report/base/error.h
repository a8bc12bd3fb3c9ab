// How the command complains: one line on stderr that names the cause.
#ifndef HEAPSIEVE_REPORT_BASE_ERROR_H
#define HEAPSIEVE_REPORT_BASE_ERROR_H

#include "report/base/status.h"

#include <stdbool.h>

// Prints "heapsieve: MESSAGE", made printable. Returns false, for `return complain(...)`.
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
