// A passing line on stderr about work that takes long. It appears only on a terminal, and only
// after half a second. Call these from the main thread.
#ifndef HEAPSIEVE_REPORT_BASE_PROGRESS_H
#define HEAPSIEVE_REPORT_BASE_PROGRESS_H

// Says what is being done now, as in "reading the symbols of" and a path. `doing` must last.
void progress_show(const char *doing, const char *path);

// Erases the line, if there is one.
void progress_end(void);

// For a command that draws the whole screen.
void progress_forbid(void);

#endif
