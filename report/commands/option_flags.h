// The library's options as flags, for the commands that start it.
#ifndef HEAPSIEVE_REPORT_COMMANDS_OPTION_FLAGS_H
#define HEAPSIEVE_REPORT_COMMANDS_OPTION_FLAGS_H

#include "report/commands/flags.h"
#include "sampler/format/options.h"

// The flag sets the option's variable in our environment. Its texts are kept in `strings`.
struct flag option_flag(const struct hs_option *option, struct string_pool *strings);

#endif
