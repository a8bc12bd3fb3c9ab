#include "report/commands/output.h"

#include "report/base/error.h"
#include "report/base/replace.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/load/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Lists the formats' names, or else their suffixes.
static char *list_formats(const struct format *table, bool wants_suffixes) {
    char *text = NULL;
    for (const struct format *format = table; format->name; format++)
        text_append(&text, "%s%s",
                    !text            ? ""
                    : format[1].name ? ", "
                                     : " or ",
                    wants_suffixes ? format_named(format->name)->suffixes[0] : format->name);
    return text;
}

bool format_by_name(struct rendering *rendering, const struct format *table, const char *name) {
    rendering->format = format_among(table, name);
    if (rendering->format) return true;
    char *names = list_formats(table, false);
    complain("--format %s is not a format of this command. Try %s.", name, names);
    free(names);
    return false;
}

bool format_by_output(struct rendering *rendering, const struct format *table, const char *output) {
    if (rendering->format) return true;
    if (!output) return format_by_name(rendering, table, table->name);
    const struct format *implied = format_of_path(output);
    rendering->format = implied ? format_among(table, implied->name) : NULL;
    if (rendering->format) return true;
    char *suffixes = list_formats(table, true);
    complain("the name %s implies no format of this command. Add --format, or end it in %s.",
             output, suffixes);
    free(suffixes);
    return false;
}

// Closes the stream, which is NULL if it could not be opened. One in memory is its own buffer.
static bool write_stream(const struct rendering *rendering, FILE *out, const char *name) {
    static char buffer[65536];
    if (out) {
        if (fileno(out) >= 0) setvbuf(out, buffer, _IOFBF, sizeof buffer);
        rendering->format->render(out, rendering->model, &rendering->options);
        bool failed = ferror(out);
        if (fclose(out) == 0 && !failed) return true;
    }
    return complain("cannot write %s: %s", name, strerror(errno));
}

static bool check_colour(const struct format *format) {
    return !is_colour_forced() || strcmp(format->name, "text") == 0 ||
           complain("--color always is for text, not for %s", format->name);
}

bool write_to_stdout(struct rendering rendering) {
    if (rendering.format->is_binary && isatty(STDOUT_FILENO))
        return complain("%s is a binary format. Add -o profile%s, or redirect the output.",
                        rendering.format->name, rendering.format->suffixes[0]);
    rendering.options.columns = terminal_columns(stdout);
    return check_colour(rendering.format) &&
           write_stream(&rendering, fdopen(dup(STDOUT_FILENO), "w"), "the report");
}

bool write_to_path(struct rendering rendering, const char *path) {
    struct stat status;
    struct hs_header header;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && profile_file_peek(path, &header))
        return complain("%s is a profile, which the report would destroy. Give -o another name.",
                        path);
    // A file that may not be written could still be replaced.
    if (access(path, W_OK) != 0 && errno != ENOENT)
        return complain("cannot write %s: %s", path, strerror(errno));
    if (!check_colour(rendering.format)) return false;
    byte_list bytes = {0};
    bool rendered = write_stream(&rendering, open_memstream(&bytes.items, &bytes.count), path);
    int error = rendered ? file_write(path, bytes.items, bytes.count, 0666) : 0;
    free(bytes.items);
    return error ? complain("cannot write %s: %s", path, strerror(error)) : rendered;
}

// The path may be another user's to change, so the directory must be seen to hold the profile.
static int open_directory_of(const char *profile_path) {
    const char *name = file_name(profile_path);
    char *path = text_format("%.*s.", (int)(name - profile_path), profile_path);
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(path);
    if (directory < 0) return -1;
    path = text_format("/proc/self/fd/%d/%s", directory, name);
    struct hs_header header;
    bool holds_profile = profile_file_peek(path, &header);
    free(path);
    if (holds_profile) return directory;
    close(directory);
    errno = ENOENT;
    return -1;
}

bool write_beside(struct rendering rendering, const char *profile_path) {
    if (!check_colour(rendering.format)) return false;
    int directory = open_directory_of(profile_path);
    if (directory < 0) return complain("cannot write beside %s: %s", profile_path, strerror(errno));
    const char *name = file_name(profile_path);
    size_t stem_bytes = strlen(name) - (ends_with(name, ".heap") ? strlen(".heap") : 0);
    char *path, *stem = text_format("/proc/self/fd/%d/%.*s", directory, (int)stem_bytes, name);
    int descriptor = file_create(stem, rendering.format->suffixes[0], &path), error = errno;
    char *shown = text_format("%.*s%s", (int)(name - profile_path), profile_path, file_name(path));
    signal(SIGXFSZ, SIG_IGN); // so that a limit on the size leaves no part of a report
    errno = error;
    bool written = write_stream(&rendering, descriptor < 0 ? NULL : fdopen(descriptor, "w"), shown);
    if (!written && descriptor >= 0) unlink(path);
    close(directory);
    free(shown);
    free(stem);
    free(path);
    return written;
}

void put_next_command(FILE *out, const char *name, char *arguments) {
    char *self = text_quoted(program_invocation_name);
    char *command = text_format("%s %s %s", self, name, arguments);
    char *printable = text_printable(command);
    fprintf(out, "Next: %s\n", printable);
    free(printable);
    free(command);
    free(self);
    free(arguments);
}
