#include "report/run/lookup.h"

#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LINE_BYTES = 256, MAX_NESTED_SCRIPTS = 5 }; // as in the kernel

#define BLANKS " \t\n"

static bool can_run(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

// As execvp searches.
static char *search(const char *command) {
    if (strchr(command, '/')) return can_run(command) ? text_copy(command) : NULL;
    const char *variable = getenv("PATH");
    char *list = text_copy(variable ? variable : "/bin:/usr/bin"), *rest = list, *path = NULL;
    while (rest && !path) {
        const char *directory = strsep(&rest, ":");
        path = text_format("%s/%s", *directory ? directory : ".", command);
        if (can_run(path)) break;
        free(path);
        path = NULL;
    }
    free(list);
    return path;
}

static bool read_script_line(const char *path, char line[FIRST_LINE_BYTES]) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool is_script = fgets(line, FIRST_LINE_BYTES, file) && starts_with(line, "#!");
    fclose(file);
    return is_script;
}

// Gives up on an env that is told to do more than find a program.
static char *interpreter_of(char *line) {
    char *rest;
    const char *word = strtok_r(line + strlen("#!"), BLANKS, &rest);
    if (word && strcmp(file_name(word), "env") == 0) {
        word = strtok_r(NULL, BLANKS, &rest);
        if (word && strcmp(word, "-S") == 0) word = strtok_r(NULL, BLANKS, &rest);
    }
    return word ? search(word) : NULL;
}

char *lookup_executable(const char *command, bool *is_script) {
    char *path = search(command), line[FIRST_LINE_BYTES];
    *is_script = false;
    for (int depth = 0; path && read_script_line(path, line); depth++) {
        free(path);
        path = depth < MAX_NESTED_SCRIPTS ? interpreter_of(line) : NULL;
        *is_script = true;
    }
    return path;
}
