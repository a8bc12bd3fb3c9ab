// A passing line on stderr about work that takes long. It appears only on a terminal, and only
// after half a second. Call these from the main thread.
#ifndef HEAPSIEVE_REPORT_BASE_PROGRESS_H
#define HEAPSIEVE_REPORT_BASE_PROGRESS_H

#include <stdint.h>

// Says what is being done now, as in "reading the symbols of" and a path. `doing` must last.
void progress_show(const char *doing, const char *path);

// Says instead how much of a wait has passed, with a bar.
void progress_show_wait(const char *doing, uint64_t passed_ns, uint64_t whole_ns);

// Erases the line, if there is one.
void progress_end(void);

// For a command that draws the whole screen.
void progress_forbid(void);

#endif
