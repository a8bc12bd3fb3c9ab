// The flags that choose the table of a text report.
#ifndef HEAPSIEVE_REPORT_COMMANDS_LAYOUT_H
#define HEAPSIEVE_REPORT_COMMANDS_LAYOUT_H

#include "report/commands/flags.h"
#include "report/render/text/tables.h"

// For an `apply`: takes --by, --cum, --tree, --list or --source.
bool parse_layout(const struct flag *flag, const char *value, struct text_layout *layout);

// After the last flag. Complains and returns false if one of them would have no effect.
bool settle_layout(struct text_layout *layout, bool is_text, bool shows_histograms);

#endif
