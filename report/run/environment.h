// The environment that `run` hands to the program. Each function complains and returns false
// rather than start something that would not be profiled as asked.
#ifndef HEAPSIEVE_REPORT_RUN_ENVIRONMENT_H
#define HEAPSIEVE_REPORT_RUN_ENVIRONMENT_H

#include "sampler/format/options.h"

// Sets the option's variable, such as HEAPSIEVE_OUTPUT for "OUTPUT".
void environment_set(const char *option_name, const char *value);

// Applies one value. `label` is what the user typed before it, such as "--depth ".
bool environment_check(const struct hs_option *option, const char *label, const char *value,
                       struct hs_settings *settings);

// Reads every HEAPSIEVE_ variable.
bool environment_read(struct hs_settings *settings);

// The path of one of our libraries, for the caller to free, or NULL.
char *environment_find_library(const char *name);

// Puts one of our libraries at the front of LD_PRELOAD.
bool environment_preload(const char *library_name);

// Sets HEAPSIEVE_RUN_ID to a new number, never zero, and returns it.
uint64_t environment_new_run(void);

#endif
