#include "sampler/record/output.h"

#include "sampler/format/options.h"
#include "sampler/os/clock.h"
#include "sampler/os/line.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static char directory[HS_PATH_BYTES], program[64];

static bool is_current_directory(const char *path) {
    struct stat there = {0}, here = {0};
    return path && path[0] == '/' && HS_SYSCALL(newfstatat, AT_FDCWD, path, &there, 0) == 0 &&
           HS_SYSCALL(newfstatat, AT_FDCWD, ".", &here, 0) == 0 && here.st_dev == there.st_dev &&
           here.st_ino == there.st_ino;
}

void hs_output_open(const char *pattern, const char *likely_directory) {
    struct hs_line line = HS_LINE(directory);
    // This spares a call that an inherited filter may forbid.
    if (pattern[0] != '/' && hs_seccomp_is_inherited() && is_current_directory(likely_directory)) {
        hs_line_add(&line, likely_directory);
        if (line.text[line.bytes - 1] != '/') hs_line_add(&line, "/");
    } else if (pattern[0] != '/') {
        hs_line_add_absolute(&line, "");
    }
    // Copied, since a host that retitles itself may write over it.
    const char *path = (const char *)hs_auxiliary(AT_EXECFN),
               *slash = path ? strrchr(path, '/') : NULL;
    line = HS_LINE(program);
    hs_line_add(&line, slash ? slash + 1 : path ? path : "program");
}

static void add_host(struct hs_line *line) {
    static struct utsname names;
    HS_SYSCALL(uname, &names);
    hs_line_add_bytes(line, names.nodename, strcspn(names.nodename, "/"));
}

static void expand(struct hs_line *line, const char *pattern, const struct hs_header *header) {
    for (bool varies = false; *pattern; pattern++) {
        // Nobody else can make a directory that is named after the process.
        if (varies && *pattern == '/' && !line->cut)
            HS_SYSCALL(mkdirat, AT_FDCWD, line->text, 0777);
        varies |= pattern[0] == '%' && pattern[1] != '%';
        switch (*pattern == '%' ? *++pattern : '\0') {
        case 'e': hs_line_add(line, program); break;
        case 'p': hs_line_add_number(line, header->pid); break;
        case 't': hs_line_add_number(line, header->started_unix_ns / HS_SECOND_NS); break;
        case 'h': add_host(line); break;
        default: hs_line_add_bytes(line, pattern, 1);
        }
    }
}

static bool is_directory(const char *path) {
    struct stat status = {0};
    return HS_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

const char *hs_output_path(const char *pattern, const struct hs_header *header) {
    static char path[HS_PATH_BYTES];
    struct hs_line line = HS_LINE(path);
    hs_line_add(&line, directory);
    expand(&line, pattern, header);
    bool ends_in_slash = line.bytes && path[line.bytes - 1] == '/';
    if (ends_in_slash || is_directory(path))
        expand(&line, &("/" HS_DEFAULT_OUTPUT)[ends_in_slash], header);
    return line.cut ? NULL : path;
}
