// Where a run's profiles go. Unless the user says, they go to a new directory, which a lone
// profile leaves afterwards.
#ifndef HEAPSIEVE_REPORT_RUN_DESTINATION_H
#define HEAPSIEVE_REPORT_RUN_DESTINATION_H

#include "report/load/targets.h"

struct destination {
    char *directory; // as the user would type it; if it varies, the part that does not
    char *wildcard;  // matches the directories if they differ from process to process, or NULL
    bool is_ours;    // made up for this run
};

// Makes sure that there is a directory to write to, and sets HEAPSIEVE_OUTPUT to an absolute path.
// Complains and returns false if not.
bool destination_prepare(struct destination *destination, const char *output, const char *program);

// Likewise, for an output that the user has named.
bool destination_name(struct destination *destination, const char *output);

// Lists the profiles of targets->run_id. Tidies up too, unless some process may yet write one.
void destination_collect(struct destination *destination, bool all_ended, struct targets *targets);

// The arguments that make `heapsieve report` read just these profiles. The caller frees them.
char *destination_arguments(const struct destination *destination, const struct targets *targets,
                            bool all_ended);

void destination_free(struct destination *destination);

#endif
