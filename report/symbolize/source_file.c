#include "report/symbolize/source_file.h"

#include "report/base/clock.h"
#include "report/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { TAB_COLUMNS = 4 };

static char *without_tabs(const char *line) {
    char *text = zeroed(strlen(line) + 1, TAB_COLUMNS);
    for (size_t at = 0; *line && *line != '\n' && strcmp(line, "\r\n") != 0; line++) {
        do text[at++] = (char)(*line == '\t' ? ' ' : *line);
        while (*line == '\t' && at % TAB_COLUMNS);
    }
    return text;
}

// The path comes from a profile, so it may name a pipe or a device.
static bool try_path(struct source_file *source, const char *path) {
    struct stat status;
    errno = EINVAL;
    FILE *in = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    source->error = in ? 0 : errno;
    if (!in) return false;
    source->path = text_copy(path);
    source->modified_unix_seconds = seconds_of_time(status.st_mtim);
    char *line = NULL;
    for (size_t bytes = 0; getline(&line, &bytes, in) >= 0;)
        PUSH(source->lines, without_tabs(line));
    free(line);
    fclose(in);
    return true;
}

struct source_file source_file_read(const char *path, directory_list directories) {
    struct source_file source = {0};
    const char *end = path;
    do {
        end += *end == '/';
        for (size_t i = 0; i < directories.count; i++) {
            char *candidate = text_format("%s/%s", directories.items[i], end);
            bool found = try_path(&source, candidate);
            free(candidate);
            if (found) return source;
        }
    } while ((end = strchr(end, '/')));
    try_path(&source, path);
    return source;
}

void source_file_free(struct source_file *source) {
    for (size_t i = 0; i < source->lines.count; i++) free(source->lines.items[i]);
    free((void *)source->lines.items);
    free(source->path);
}
