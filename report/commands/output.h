// Where a report goes. Each function complains and returns false if it could not be written.
#ifndef HEAPSIEVE_REPORT_COMMANDS_OUTPUT_H
#define HEAPSIEVE_REPORT_COMMANDS_OUTPUT_H

#include "report/render/formats.h"

struct rendering {
    const struct format *format;
    const struct model *model;
    struct render_options options;
};

// For a command with its own table of formats. The first sets the one that --format names. The
// second, unless that was done, sets the one that the output's name implies; it may be NULL.
bool format_by_name(struct rendering *rendering, const struct format *table, const char *name);
bool format_by_output(struct rendering *rendering, const struct format *table, const char *output);

// Fits text to the terminal, if there is one.
bool write_to_stdout(struct rendering rendering);

// Replaces any file but a profile. A failure leaves the old one.
bool write_to_path(struct rendering rendering, const char *path);

// Makes a private file named after the profile, with a number if that name is taken.
bool write_beside(struct rendering rendering, const char *profile_path);

// Writes "Next: heapsieve NAME ARGUMENTS", and frees the arguments.
void put_next_command(FILE *out, const char *name, char *arguments);

#endif
