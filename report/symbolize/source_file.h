// Finds and reads the source file that debug information names.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_SOURCE_FILE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_SOURCE_FILE_H

#include "report/base/memory.h"
#include "report/symbolize/search.h"

struct source_file {
    char *path; // where it was found, or NULL
    int error;  // why it was not, if so
    double modified_unix_seconds;
    VECTOR(char *) lines; // with tabs as spaces, and not made safe to print
};

// Tries ever shorter ends of the path under each directory, and then the path itself.
struct source_file source_file_read(const char *path, directory_list directories);

void source_file_free(struct source_file *source);

#endif
