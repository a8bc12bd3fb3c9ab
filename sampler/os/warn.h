// One-line warnings on the host's standard error. They go out only while descriptor 2 is still
// what it was at the start, and they never block or raise a signal.
//
// Callers run alone at start-up, or hold the file's lock: the line's buffer is shared.
#ifndef HEAPSIEVE_SAMPLER_OS_WARN_H
#define HEAPSIEVE_SAMPLER_OS_WARN_H

#include "sampler/os/line.h"

void hs_warn_open(void);
bool hs_stderr_is_original(void);

// Starts a line with our name. hs_warn ends and writes it.
struct hs_line hs_warning(void);
void hs_warn(struct hs_line *line);

// "cannot VERB the profile PATH (REASON); OUTCOME". Only the first of a process's losses is told.
void hs_warn_of_loss(const char *verb, const char *path, int error, const char *outcome);

// Says, once, that the profile has left its file.
void hs_warn_of_full_disk(const char *path);

#endif
