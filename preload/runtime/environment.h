// Reads the settings from the environment, and keeps the command line. This works before libc has
// initialised itself, and does not allocate.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_ENVIRONMENT_H
#define HEAPSIEVE_PRELOAD_RUNTIME_ENVIRONMENT_H

#include "sampler/format/options.h"

// A bad value or an unknown name gets one line on stderr, and the default.
void hs_environment_read(struct hs_settings *settings, uint32_t pid);

// The same for an attach, from entries that each end in NUL, up to an empty one.
void hs_environment_take(struct hs_settings *settings, const char *entries);

// The arguments as they were at the start, each ending in NUL. A very long command is cut.
struct hs_span hs_environment_command(void);

// Like getenv.
const char *hs_environment_get(const char *name);

#endif
