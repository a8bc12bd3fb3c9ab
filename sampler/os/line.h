// Builds a path or a message in a fixed buffer, since a hook may not call printf.
#ifndef HEAPSIEVE_SAMPLER_OS_LINE_H
#define HEAPSIEVE_SAMPLER_OS_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The text always ends in NUL. What does not fit is left out, and sets `cut`.
struct hs_line {
    char *text;
    size_t capacity;
    size_t bytes;
    bool cut;
};

#define HS_LINE(array) hs_line_in((array), sizeof(array))

struct hs_line hs_line_in(char *text, size_t capacity);
void hs_line_add_all(struct hs_line *line, const char *const *texts); // up to a NULL
#define HS_LINE_ADD(line, ...) hs_line_add_all(line, (const char *const[]){__VA_ARGS__, NULL})
void hs_line_add_bytes(struct hs_line *line, const char *text, size_t bytes);
void hs_line_add(struct hs_line *line, const char *text);
void hs_line_add_number(struct hs_line *line, uint64_t number);

// Adds the path, after the current directory if it is relative and that is known.
void hs_line_add_absolute(struct hs_line *line, const char *path);

#endif
