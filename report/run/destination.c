#include "report/run/destination.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/run/environment.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NUMBERED_NAMES = 10000, MAX_NAMES_LISTED = 3 };

// A pattern that stands for just this path.
static char *as_pattern(const char *path) {
    char *pattern = zeroed(strlen(path) + 1, 2), *end = pattern;
    for (; *path; path++) end = *path == '%' ? stpcpy(end, "%%") : mempcpy(end, path, 1);
    return pattern;
}

// The path that the start of a pattern stands for, or NULL if it stands for many.
static char *as_path(const char *pattern, size_t bytes) {
    char *path = zeroed(bytes + 1, 1), *end = path;
    for (size_t i = 0; i < bytes; i++) {
        if (pattern[i] == '%' && pattern[++i] != '%') {
            free(path);
            return NULL;
        }
        *end++ = pattern[i];
    }
    return path;
}

static bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// As mkdir -p, for a path that ends in a slash. A failure shows when the directory is checked.
static void make_directories(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static char *make_own_directory(const char *program) {
    for (int number = 0;; number++) {
        char *path = text_format("heapsieve.%.100s.%d", file_name(program), (int)getpid());
        if (number) text_append(&path, ".%d", number);
        if (mkdir(path, 0777) == 0) return path;
        int error = errno;
        free(path);
        if (error == EEXIST && number < MAX_NUMBERED_NAMES) continue;
        complain("cannot write profiles in the current directory: %s. Name another with -o.",
                 strerror(error));
        return NULL;
    }
}

// What a shell would need to match all that the start of a pattern may stand for.
static char *as_wildcard(const char *pattern, size_t bytes) {
    char *wildcard = zeroed(bytes + 1, 2), *end = wildcard;
    for (size_t i = 0; i < bytes; i++) {
        if (pattern[i] == '%' && pattern[++i] != '%') {
            *end++ = '*';
            continue;
        }
        if (!isalnum((unsigned char)pattern[i]) && !strchr("/._-%", pattern[i]) &&
            isascii(pattern[i]))
            *end++ = '\\';
        *end++ = pattern[i];
    }
    return wildcard;
}

// The longest run of leading directories that all processes share.
static char *fixed_directory_of(const char *output) {
    for (size_t bytes = strlen(output); bytes; bytes--) {
        char *path = output[bytes - 1] == '/' ? as_path(output, bytes) : NULL;
        if (path) return path;
    }
    return text_copy(".");
}

static char *directory_of(const char *output) {
    char *whole = as_path(output, strlen(output));
    if (whole && ends_with(whole, "/")) make_directories(whole);
    if (whole && is_directory(whole)) return whole;
    free(whole);
    size_t bytes = (size_t)(file_name(output) - output);
    return bytes ? as_path(output, bytes) : text_copy(".");
}

static bool set_absolute_output(const char *output) {
    char *here = output[0] == '/' ? text_copy("") : getcwd(NULL, 0);
    if (!here) return complain("cannot find the current directory: %s", strerror(errno));
    char *pattern = as_pattern(here);
    text_append(&pattern, "%s%s", !*here || ends_with(here, "/") ? "" : "/", output);
    bool fits = strlen(pattern) < HS_PATH_BYTES;
    if (fits) environment_set("OUTPUT", pattern);
    free(pattern);
    free(here);
    return fits || complain("the profile's path is too long. Name a shorter one with -o.");
}

bool destination_name(struct destination *destination, const char *output) {
    destination->directory = directory_of(output);
    if (!destination->directory) {
        destination->wildcard = as_wildcard(output, (size_t)(file_name(output) - output));
        destination->directory = fixed_directory_of(output);
        make_directories(destination->directory);
    }
    const char *directory = destination->directory;
    if (access(directory, destination->wildcard ? X_OK : W_OK | X_OK) != 0)
        return complain("cannot write profiles in %s: %s", directory, strerror(errno));
    return set_absolute_output(output);
}

bool destination_prepare(struct destination *destination, const char *output, const char *program) {
    destination->is_ours = strcmp(output, HS_DEFAULT_OUTPUT) == 0;
    if (!destination->is_ours) return destination_name(destination, output);
    destination->directory = make_own_directory(program);
    if (!destination->directory) return false;
    char *pattern = as_pattern(destination->directory);
    text_append(&pattern, "/%s", HS_DEFAULT_OUTPUT);
    bool done = set_absolute_output(pattern);
    if (!done) rmdir(destination->directory);
    free(pattern);
    return done;
}

// Moves a file of the directory into the current one, unless its name is taken.
static bool move_up(int directory, const char *name) {
    if (renameat2(directory, name, AT_FDCWD, name, RENAME_NOREPLACE) == 0) return true;
    return errno == EINVAL && linkat(directory, name, AT_FDCWD, name, 0) == 0 &&
           unlinkat(directory, name, 0) == 0;
}

// The reports that HEAPSIEVE_REPORT left beside the profile go with it.
static void hoist_lone_profile(const char *path, char **profile) {
    DIR *directory = opendir(path);
    if (!directory) return;
    const char *name = file_name(*profile);
    if (move_up(dirfd(directory), name)) {
        memmove(*profile, name, strlen(name) + 1);
        for (const struct dirent *entry; (entry = readdir(directory));)
            if (entry->d_name[0] != '.') move_up(dirfd(directory), entry->d_name);
    }
    closedir(directory);
}

// Returns how many profiles there are.
static int add_profiles(const struct destination *destination, struct targets *targets) {
    if (!destination->wildcard) return targets_add_directory(targets, destination->directory);
    glob_t matches = {0};
    glob(destination->wildcard, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        targets_add_directory(targets, matches.gl_pathv[i]);
    globfree(&matches);
    return (int)targets->paths.count;
}

void destination_collect(struct destination *destination, bool all_ended, struct targets *targets) {
    add_profiles(destination, targets);
    if (!destination->is_ours || !all_ended) return;
    if (targets->paths.count == 1) hoist_lone_profile(destination->directory, targets->paths.items);
    rmdir(destination->directory); // only if empty
}

static void append_path(char **arguments, const char *path) {
    char *quoted = text_quoted(path);
    text_append(arguments, "%s%s%s", *arguments ? " " : "", path[0] == '-' ? "./" : "", quoted);
    free(quoted);
}

static void append_directories(char **arguments, const struct destination *destination) {
    const char *wildcard = destination->wildcard;
    if (wildcard)
        text_append(arguments, "%s%s%s", *arguments ? " " : "", *wildcard == '-' ? "./" : "",
                    wildcard);
    else
        append_path(arguments, destination->directory);
}

static bool holds_only(const struct destination *destination, const struct targets *targets) {
    struct targets all = {0};
    bool same = add_profiles(destination, &all) == (int)targets->paths.count;
    targets_free(&all);
    return same;
}

char *destination_arguments(const struct destination *destination, const struct targets *targets,
                            bool all_ended) {
    char *arguments = NULL;
    size_t count = targets->paths.count;
    if ((count > 1 || !all_ended) && holds_only(destination, targets)) {
        append_directories(&arguments, destination);
    } else if (destination->wildcard || (all_ended && count <= MAX_NAMES_LISTED)) {
        for (size_t i = 0; i < count; i++) append_path(&arguments, targets->paths.items[i]);
    } else {
        arguments = text_format("--run %" PRIu64, targets->run_id);
        append_directories(&arguments, destination);
    }
    return arguments;
}

void destination_free(struct destination *destination) {
    free(destination->directory);
    free(destination->wildcard);
}
