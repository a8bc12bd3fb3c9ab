// Reads the text files under /proc.
#ifndef HEAPSIEVE_SAMPLER_PROC_TEXT_H
#define HEAPSIEVE_SAMPLER_PROC_TEXT_H

#include <stddef.h>
#include <stdint.h>

// Reads the start of a file, and ends it with NUL. Returns its length, or minus the error number.
long hs_proc_read(const char *path, char *text, size_t capacity);

// Consumes spaces and then a number, in base 10 or 16.
uint64_t hs_take_number(const char **text, unsigned base);

// Passes this many fields, and the spaces after them.
const char *hs_skip_fields(const char *text, int count);

// Visits each line until the visitor returns other than zero, and returns that, or zero, or minus
// the error number. The kernel makes up only as much of a file as is asked for, which is
// `read_bytes` at a time. `text` has HS_LINES_BYTES, and a longer line is an error.
enum { HS_LINES_BYTES = 20 << 10 };
typedef int hs_line_visitor(const char *line, void *data);
int hs_proc_lines(int directory, const char *path, char *text, size_t read_bytes,
                  hs_line_visitor *visit, void *data);

#endif
