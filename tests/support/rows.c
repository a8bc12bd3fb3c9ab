#include "tests/support/support.h"

#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *without_directories(const char *command) {
    char *name = strdup(command), *end = name, *word = name;
    for (; *command; command++) {
        *end++ = *command;
        if (*command == '/') end = word;
        if (*command == ' ') word = end;
    }
    *end = '\0';
    return name;
}

char **read_entries(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) err(2, "%s", path);
    char **entries = NULL, *entry;
    size_t count = 0;
    do {
        if (fscanf(file, " %m[^\n]", &entry) != 1) entry = NULL;
        if (entry && entry[0] == '#') continue;
        entries = reallocarray(entries, count + 1, sizeof *entries);
        if (!entries) abort();
        entries[count++] = entry;
    } while (entry);
    fclose(file);
    return entries;
}

bool entry_matches(const char *entry, const char *name) {
    char *test = strndup(name, strcspn(name, ":"));
    bool matches = fnmatch(entry, name, 0) == 0 || fnmatch(entry, test, 0) == 0;
    free(test);
    return matches;
}
