#include "report/process/pid.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/parse/peek.h"
#include "report/process/detached.h"
#include "report/process/left_file.h"
#include "report/process/liveness.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    struct proc_maps maps;
    uint32_t own_pid;
    const char
        *out_of_reach; // a mapped file that has the shape of a profile, and that we cannot open
    char *found;
    uint64_t started_ns; // of what was found
};

// Returns whether the path led to the mapped file. A child of a raw clone still maps its parent's.
// Some file systems give another inode number to stat than to /proc; then it must be in use.
static bool try_path(struct search *search, const char *path, uint64_t inode) {
    struct stat status;
    struct hs_header header;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0) return false;
    bool is_same = status.st_ino == inode;
    if (!S_ISREG(status.st_mode) || !profile_file_peek(path, &header) ||
        header.pid != search->own_pid || !(is_same || profile_is_running(path, &header)))
        return is_same;
    // An earlier attach may have left its own.
    if (search->found && header.started_monotonic_ns <= search->started_ns) return true;
    free(search->found);
    search->found = text_copy(path);
    search->started_ns = header.started_monotonic_ns;
    return true;
}

static void try_file(struct search *search, const struct shared_file *file) {
    const char *name = file->name;
    bool reached =
        try_path(search, is_same_file(name, file->inside) ? name : file->inside, file->inode) ||
        try_path(search, file->link, file->inode) || try_path(search, name, file->inode);
    bool is_anonymous = starts_with(name, "/dev/zero") || starts_with(name, "/memfd:") ||
                        starts_with(name, "/SYSV");
    if (!reached && !is_anonymous && !search->out_of_reach &&
        file->bytes == (uint64_t)getpagesize())
        search->out_of_reach = name;
}

static const char *why_no_file(const struct search *search) {
    if (!search->maps.has_mappings) return "has ended. Name its profile instead.";
    if (search->maps.has_attach_library)
        return proc_is_fork(search->maps.pid)
                   ? "has no profile: it was detached, or is a forked child that has taken no "
                     "sample. Name the file that `heapsieve detach` gave, or attach again."
                   : "was detached. Name the file that `heapsieve detach` gave, or attach again.";
    if (!search->maps.has_library)
        return "does not have libheapsieve.so loaded. Use `heapsieve attach` on it, or start it "
               "with `heapsieve run`.";
    struct hs_settings settings;
    proc_settings(search->maps.pid, &settings);
    bool forked = proc_is_fork(search->maps.pid);
    if (settings.only_pid ? settings.only_pid != search->own_pid : !settings.children && forked)
        return "is not profiled, since it is a child under HEAPSIEVE_CHILDREN=0. Name the first "
               "process instead.";
    if (!settings.live)
        return "keeps its profile in memory until it exits, since HEAPSIEVE_LIVE is 0. Start it "
               "without that setting.";
    if (forked)
        return "is a forked child with no profile yet: it has taken no sample, or cannot create "
               "the file. What it inherited is in its parent's profile.";
    return "has the library but no profile on disk. If it could not create one, it said why on "
           "its standard error.";
}

static char *explain(uint32_t pid, const struct search *search) {
    if (!search->out_of_reach || !(search->maps.has_library || search->maps.has_attach_library))
        return text_format("process %" PRIu32 " %s", pid, why_no_file(search));
    return text_format("process %" PRIu32 " writes to %s, which only root can reach. %s", pid,
                       search->out_of_reach,
                       ends_with(search->out_of_reach, " (deleted)")
                           ? "It will write the profile anew when that grows, or at exit."
                           : "Try again with sudo.");
}

static char *explain_unread(uint32_t pid, int error) {
    if (error == ENOENT || error == ESRCH)
        return text_format("%" PRIu32 " is neither a file nor a running process", pid);
    return text_format("process %" PRIu32
                       " cannot be read: %s. Try again as its user, or with sudo.",
                       pid, strerror(error));
}

// If there is none, it sets the reason, unless that is NULL.
static char *find_profile(uint32_t *pid, char **reason) {
    struct search search = {.own_pid = proc_own_pid(*pid)};
    if (!proc_maps_read(*pid, &search.maps)) {
        if (reason) *reason = explain_unread(*pid, errno);
        return NULL;
    }
    for (size_t i = 0; i < search.maps.files.count; i++)
        try_file(&search, &search.maps.files.items[i]);
    if (!search.found) search.found = left_file_of(&search.maps, search.own_pid);
    if (!search.found) search.found = detached_profile_of(&search.maps, search.own_pid);
    if (search.found)
        *pid = search.maps.pid;
    else if (reason)
        *reason = explain(*pid, &search);
    proc_maps_free(&search.maps);
    return search.found;
}

char *pid_profile_path(uint32_t *pid) {
    char *reason = NULL, *path = find_profile(pid, &reason);
    if (reason) complain("%s", reason);
    free(reason);
    return path;
}

char *pid_why_no_profile(uint32_t pid) {
    char *reason = NULL;
    free(find_profile(&pid, &reason));
    return reason;
}

char *pid_profile_path_quietly(uint32_t *pid) {
    return find_profile(pid, NULL);
}

bool pid_awaits_first_sample(uint32_t pid) {
    struct search search = {.own_pid = proc_own_pid(pid)};
    if (!proc_is_fork(pid) || !proc_maps_read(pid, &search.maps)) return false;
    for (size_t i = 0; !search.found && i < search.maps.files.count; i++)
        try_file(&search, &search.maps.files.items[i]);
    struct hs_settings settings;
    proc_settings(search.maps.pid, &settings);
    bool awaits = !search.found && !search.out_of_reach &&
                  (search.maps.has_attach_library || (search.maps.has_library && settings.live &&
                                                      settings.children && !settings.only_pid));
    free(search.found);
    proc_maps_free(&search.maps);
    return awaits;
}
