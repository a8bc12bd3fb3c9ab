#include "report/process/detached.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/parse/peek.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CLOCK_SLACK_NS = SECOND_NS / 10 };

const char *const attach_directories[] = {"/dev/shm/", "/tmp/", "/var/tmp/", "/run/", NULL};

// Anyone may put a file in those directories, so it must be of the process's user, or root's.
char *detached_profile_of(const struct proc_maps *maps, uint32_t own_pid) {
    struct stat process, status;
    if (!maps->has_attach_library || stat(say("/proc/%" PRIu32, maps->pid).text, &process) != 0)
        return NULL;
    struct phrase root = say("/proc/%" PRIu32 "/root", maps->pid);
    glob_t matches = {0};
    for (size_t i = 0; attach_directories[i]; i++) {
        char *wildcard = text_format("%s%sheapsieve.*.%" PRIu32 ".*heap", root.text,
                                     attach_directories[i], own_pid);
        glob(wildcard, i ? GLOB_APPEND : 0, NULL, &matches);
        free(wildcard);
    }
    uint64_t latest_ns = proc_started_unix_ns(maps->pid) - CLOCK_SLACK_NS;
    const char *found = NULL;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct hs_header header;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
            (status.st_uid && status.st_uid != process.st_uid) ||
            !profile_file_peek(path, &header) || header.end != HS_END_DETACHED ||
            header.pid != own_pid || header.started_unix_ns <= latest_ns)
            continue;
        latest_ns = header.started_unix_ns;
        found = path;
    }
    const char *plain = found ? found + strlen(root.text) : NULL;
    char *path = found ? text_copy(is_same_file(plain, found) ? plain : found) : NULL;
    globfree(&matches);
    return path;
}
