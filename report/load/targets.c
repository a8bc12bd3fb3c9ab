#include "report/load/targets.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/process/pid.h"
#include "report/process/proc.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A shell or a launcher has less.
enum { NOTABLE_ANONYMOUS_BYTES = 4 << 20 };

static void add_file(struct targets *targets, const char *path, const struct stat *status,
                     uint32_t pid, bool is_listed) {
    uint32_t number;
    if (INDEX_ADD(&targets->files, &number, status->st_dev, status->st_ino)) {
        PUSH(targets->paths, text_copy(path));
        PUSH(targets->pids, 0);
        PUSH(targets->is_listed, true);
    }
    targets->is_listed.items[number] &= is_listed;
    if (pid) targets->pids.items[number] = pid;
}

// A file named like a profile counts even if it is damaged, so that it is not skipped silently.
static bool is_wanted(const char *path, const struct targets *targets) {
    struct hs_header header;
    if (profile_file_peek(path, &header))
        return !targets->run_id || header.run_id == targets->run_id;
    return !targets->needs_header && ends_with(path, ".heap");
}

int targets_add_directory(struct targets *targets, const char *directory) {
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, versionsort), found = 0;
    if (count < 0) return -1;
    targets->has_directory = true;
    char *prefix = strcmp(directory, ".") == 0
                       ? text_copy("")
                       : text_format("%s%s", directory, ends_with(directory, "/") ? "" : "/");
    for (int i = 0; i < count; i++) {
        char *path = text_format("%s%s", prefix, entries[i]->d_name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_wanted(path, targets)) {
            add_file(targets, path, &status, 0, true);
            found++;
        }
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
    free(prefix);
    return found;
}

bool targets_add_listed(struct targets *targets, const char *path, uint32_t pid) {
    struct stat status;
    bool found = stat(path, &status) == 0;
    if (found) add_file(targets, path, &status, pid, true);
    return found;
}

static bool complain_of_errno(const char *path) {
    return errno == ENOENT ? complain("%s does not exist", path)
                           : complain("%s cannot be read: %s", path, strerror(errno));
}

// Takes the path, which is NULL if the process has no profile.
static bool add_found(struct targets *targets, char *path, uint32_t pid) {
    struct stat status;
    bool found = path && stat(path, &status) == 0;
    if (found) add_file(targets, path, &status, pid, false);
    free(path);
    return found;
}

bool targets_add_process(struct targets *targets, uint32_t pid) {
    char *path = pid_profile_path_quietly(&pid);
    return add_found(targets, path, pid);
}

static bool add_process_or_complain(struct targets *targets, uint32_t pid) {
    char *path = pid_profile_path(&pid);
    return path && (add_found(targets, path, pid) ||
                    complain("the profile of process %" PRIu32 " has just gone", pid));
}

// What a forked child still shares with its parent is in the parent's profile.
static uint64_t own_bytes(uint32_t pid) {
    return pid_awaits_first_sample(pid) ? proc_private_bytes(pid) : proc_anonymous_bytes(pid);
}

// Returns whether it has a profile.
static bool add_relative(struct targets *targets, uint32_t pid) {
    bool found = targets_add_process(targets, pid);
    if (!found && own_bytes(pid) >= NOTABLE_ANONYMOUS_BYTES) PUSH(targets->unprofiled, pid);
    return found;
}

bool targets_add_family(struct targets *targets, uint32_t pid) {
    bool found = add_relative(targets, pid);
    pid_list descendants = proc_descendants(pid);
    for (size_t i = 0; i < descendants.count; i++)
        found |= add_relative(targets, descendants.items[i]);
    free(descendants.items);
    return found;
}

uint32_t target_pid(const char *target) {
    size_t digits = strspn(target, "0123456789");
    bool is_pid = digits && digits <= 9 && !target[digits] && access(target, F_OK) != 0;
    return is_pid ? (uint32_t)strtoul(target, NULL, 10) : 0;
}

// Returns how many of them have a profile.
static size_t pass_over_descendants(struct targets *targets, uint32_t pid) {
    struct targets family = {0};
    pid_list descendants = proc_descendants(pid);
    for (size_t i = 0; i < descendants.count; i++) {
        size_t unprofiled = family.unprofiled.count;
        if (add_relative(&family, descendants.items[i]) || family.unprofiled.count > unprofiled)
            PUSH(targets->passed_over, descendants.items[i]);
    }
    size_t profiles = family.paths.count;
    free(descendants.items);
    targets_free(&family);
    return profiles;
}

static bool add_pid(struct targets *targets, uint32_t pid) {
    if (targets->wants_descendants)
        return targets_add_family(targets, pid) || add_process_or_complain(targets, pid);
    size_t profiles = pass_over_descendants(targets, pid);
    if (add_process_or_complain(targets, pid)) return true;
    if (profiles) complain("%zu of its descendants can be read: add --children.", profiles);
    return false;
}

bool targets_add(struct targets *targets, const char *target) {
    uint32_t pid = target_pid(target);
    if (pid) return add_pid(targets, pid);
    struct stat status;
    if (stat(target, &status) != 0) return complain_of_errno(target);
    if (!S_ISDIR(status.st_mode)) {
        add_file(targets, target, &status, 0, false);
        return true;
    }
    int found = targets_add_directory(targets, target);
    if (found < 0) return complain("%s cannot be read: %s", target, strerror(errno));
    return found ||
           complain("%s holds no profile%s", target, targets->run_id ? " of that run" : "");
}

bool targets_add_all(struct targets *targets, char *const *names) {
    for (; *names; names++)
        if (!targets_add(targets, *names)) return false;
    return true;
}

const struct fresh_scan *fresh_scan_of(const struct targets *targets,
                                       const struct hs_header *header) {
    for (size_t i = targets->scans.count; i--;) {
        const struct fresh_scan *scan = &targets->scans.items[i];
        if (scan->pid == header->pid && scan->started_monotonic_ns == header->started_monotonic_ns)
            return scan;
    }
    return NULL;
}

void targets_free(struct targets *targets) {
    for (size_t i = 0; i < targets->paths.count; i++) free(targets->paths.items[i]);
    free((void *)targets->paths.items);
    free(targets->pids.items);
    free(targets->is_listed.items);
    free(targets->unprofiled.items);
    free(targets->passed_over.items);
    for (size_t i = 0; i < targets->scans.count; i++) free(targets->scans.items[i].words.items);
    free(targets->scans.items);
    index_free(&targets->files);
    *targets = (struct targets){0};
}
