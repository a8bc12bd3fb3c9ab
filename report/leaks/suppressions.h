// Stacks to leave out, in LeakSanitizer's format: a `leak:PATTERN` on each line.
#ifndef HEAPSIEVE_REPORT_LEAKS_SUPPRESSIONS_H
#define HEAPSIEVE_REPORT_LEAKS_SUPPRESSIONS_H

#include "report/model/model.h"

#include <stdio.h>

// All zero is empty.
struct suppressions {
    VECTOR(char *) patterns;
};

// Adds a file's patterns. Returns NULL, or what is wrong, to follow the file's name; the caller
// frees that.
char *suppressions_parse(struct suppressions *suppressions, FILE *in);

// A pattern matches any part of the text. `*` is any run of characters, and a leading `^` or a
// final `$` ties it to that end.
bool pattern_matches(const char *pattern, const char *text);

// For each site, whether a function, file or module on its stack matches. The caller frees it.
bool *suppressed_sites(const struct suppressions *suppressions, const struct model *model);

void suppressions_free(struct suppressions *suppressions);

#endif
