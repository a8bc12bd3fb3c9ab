#include "report/base/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MIN_COLUMNS = 60, MAX_COLUMNS = 1000 };

static enum colour_choice chosen;

size_t terminal_columns(FILE *stream) {
    const char *setting = getenv("COLUMNS");
    long columns = setting ? strtol(setting, NULL, 10) : 0;
    struct winsize size;
    if (columns <= 0 && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0) columns = size.ws_col;
    if (columns <= 0) return DEFAULT_COLUMNS;
    return columns < MIN_COLUMNS   ? MIN_COLUMNS
           : columns > MAX_COLUMNS ? MAX_COLUMNS
                                   : (size_t)columns;
}

bool takes_escape_codes(FILE *stream) {
    const char *kind = getenv("TERM");
    return kind && *kind && strcmp(kind, "dumb") != 0 && isatty(fileno(stream));
}

void choose_colour(enum colour_choice choice) {
    chosen = choice;
}

bool is_colour_forced(void) {
    return chosen == COLOUR_ALWAYS;
}

bool wants_colour(FILE *stream) {
    if (chosen != COLOUR_AUTO) return is_colour_forced();
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && takes_escape_codes(stream);
}
