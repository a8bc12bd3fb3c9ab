// A stop makes a blocking write, or a receive with MSG_WAITALL, return the bytes that it has moved
// so far. Many programs take that for an error, so the thread is made to move the rest.
#ifndef HEAPSIEVE_REPORT_ATTACH_REMAINDER_H
#define HEAPSIEVE_REPORT_ATTACH_REMAINDER_H

#include "report/attach/survey.h"

// Whether the stopped thread is leaving such a call early.
bool has_remainder(const struct traced_thread *thread);

// Sets the stopped thread to finish that call by itself, and then to return the whole count.
// Nothing may follow but its release.
void remainder_arrange(const struct survey *survey, struct traced_thread *thread);

#endif
