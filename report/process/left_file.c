#include "report/process/left_file.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/parse/peek.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { CLOCK_SLACK_NS = SECOND_NS / 10 };

// The output setting as a wildcard, in which each placeholder matches anything.
static char *output_wildcard(uint32_t pid) {
    struct hs_settings settings;
    proc_settings(pid, &settings);
    char *wildcard =
        text_format("/proc/%" PRIu32 "/%s", pid, *settings.output == '/' ? "root" : "cwd/");
    for (const char *c = settings.output; *c; c++) {
        if (*c == '%' && c[1]) {
            text_append(&wildcard, "*");
            c++;
        } else {
            text_append(&wildcard, "%s%c", *c == '/' ? "" : "\\", *c);
        }
    }
    return wildcard;
}

char *left_file_of(const struct proc_maps *maps, uint32_t own_pid) {
    if (!maps->has_library) return NULL;
    char *output = output_wildcard(maps->pid), *found = NULL;
    char *within = text_format("%s/*", output);
    char *beside = text_format("%.*s*", (int)(file_name(output) - output), output);
    glob_t matches = {0};
    if (glob(within, 0, NULL, &matches) != 0) glob(beside, 0, NULL, &matches);
    // An earlier process may have had this pid, and so may an earlier program in this process.
    uint64_t latest_ns = proc_started_unix_ns(maps->pid) - CLOCK_SLACK_NS;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        struct stat status;
        struct hs_header header;
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
            !profile_file_peek(path, &header) || is_snapshot(&header) ||
            header.flags & HS_FLAG_COPY || header.pid != own_pid ||
            header.started_unix_ns <= latest_ns)
            continue;
        latest_ns = header.started_unix_ns;
        free(found);
        found = header.notices & HS_NOTICE_LEFT_FILE ? text_copy(path) : NULL;
    }
    globfree(&matches);
    free(beside);
    free(within);
    free(output);
    return found;
}
