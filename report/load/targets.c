#include "report/load/targets.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/load/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void add_file(struct targets *targets, const char *path, const struct stat *status) {
    uint32_t number;
    if (INDEX_ADD(&targets->files, &number, status->st_dev, status->st_ino))
        PUSH(targets->paths, text_copy(path));
}

// A file named like a profile counts even if it is damaged, so that it is not left out unsaid.
static bool is_wanted(const char *path, uint64_t run_id) {
    struct hs_header header;
    if (!run_id) return ends_with(path, ".heap") || profile_file_peek(path, &header);
    return profile_file_peek(path, &header) && header.run_id == run_id;
}

int targets_add_directory(struct targets *targets, const char *directory) {
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, versionsort), found = 0;
    if (count < 0) return -1;
    char *prefix = strcmp(directory, ".") == 0
                       ? text_copy("")
                       : text_format("%s%s", directory, ends_with(directory, "/") ? "" : "/");
    for (int i = 0; i < count; i++) {
        char *path = text_format("%s%s", prefix, entries[i]->d_name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            is_wanted(path, targets->run_id)) {
            add_file(targets, path, &status);
            found++;
        }
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    free(prefix);
    return found;
}

bool targets_add(struct targets *targets, const char *target) {
    struct stat status;
    if (stat(target, &status) != 0)
        return errno == ENOENT ? complain("%s does not exist", target)
                               : complain("%s cannot be read: %s", target, strerror(errno));
    if (!S_ISDIR(status.st_mode)) {
        add_file(targets, target, &status);
        return true;
    }
    int found = targets_add_directory(targets, target);
    if (found < 0) return complain("%s cannot be read: %s", target, strerror(errno));
    return found ||
           complain("%s holds no profile%s", target, targets->run_id ? " of that run" : "");
}

void targets_free(struct targets *targets) {
    for (size_t i = 0; i < targets->paths.count; i++) free(targets->paths.items[i]);
    free((void *)targets->paths.items);
    index_free(&targets->files);
    *targets = (struct targets){0};
}
