// What the terminal can show, if there is one.
#ifndef HEAPSIEVE_REPORT_BASE_TERMINAL_H
#define HEAPSIEVE_REPORT_BASE_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum { DEFAULT_COLUMNS = 80 };

// The width to fit text to: $COLUMNS, or else the terminal's, or else the default.
size_t terminal_columns(FILE *stream);

// Whether the stream is a terminal that understands escape codes.
bool takes_escape_codes(FILE *stream);

enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

// One choice holds for all that the command writes.
void choose_colour(enum colour_choice choice);
bool is_colour_forced(void);
bool wants_colour(FILE *stream);

#endif
