#include "report/load/pid.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/load/file.h"
#include "sampler/options.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORKED_WITHOUT_EXEC = 0x40 }; // in the flags of /proc/PID/stat

struct search {
    uint32_t pid;
    uint32_t own_pid; // as the process knows itself, in its own namespace
    bool has_mappings;
    bool has_library;
    char *out_of_reach; // a mapped file that has the shape of a profile, and that we cannot open
    char *found;
};

static FILE *open_entry(uint32_t pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/%s", pid, name);
    return fopen(path, "re");
}

static uint32_t own_pid_of(uint32_t pid) {
    FILE *status = open_entry(pid, "status");
    char *line = NULL;
    for (size_t capacity = 0; status && getline(&line, &capacity, status) > 0;)
        if (starts_with(line, "Tgid:\t") || starts_with(line, "NStgid:\t"))
            pid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    if (status) fclose(status);
    free(line);
    return pid;
}

// Returns whether the path led to the mapped file. A child of a raw clone still maps its parent's.
// Some file systems give another inode number to stat than to /proc; the writer's lock tells then.
static bool try_path(struct search *search, const char *path, uint64_t inode) {
    struct stat status;
    struct hs_header header;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0) return false;
    bool is_same = status.st_ino == inode;
    if (!S_ISREG(status.st_mode) || !profile_file_peek(path, &header) ||
        header.pid != search->own_pid || !(is_same || profile_file_is_running(path, &header)))
        return is_same;
    search->found = text_copy(path);
    return true;
}

static bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

// The name is in our terms for a process under chroot, and in its own for one in a container.
// Opening the link itself takes privilege, but reaches a deleted file too.
static void try_mapping(struct search *search, uint64_t start, uint64_t end, uint64_t inode) {
    char *link =
        text_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, search->pid, start, end);
    char name[HS_PATH_BYTES] = {0};
    if (readlink(link, name, sizeof name - 1) > 0) {
        char *inside = text_format("/proc/%" PRIu32 "/root%s", search->pid, name);
        bool reached = try_path(search, is_same_file(name, inside) ? name : inside, inode) ||
                       try_path(search, link, inode) || try_path(search, name, inode);
        bool is_anonymous = starts_with(name, "/dev/zero") || starts_with(name, "/memfd:") ||
                            starts_with(name, "/SYSV");
        if (!reached && !is_anonymous && !search->out_of_reach &&
            end - start == (uint64_t)getpagesize())
            search->out_of_reach = text_copy(name);
        free(inside);
    }
    free(link);
}

// "START-END PERMISSIONS OFFSET DEVICE INODE NAME"
static void read_mapping(struct search *search, char *line) {
    search->has_mappings = true;
    search->has_library |= starts_with(file_name(line), "libheapsieve");
    uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
    const char *const shared_from_start = " rw-s 00000000 ";
    if (!starts_with(line, shared_from_start)) return;
    const char *inode = strchr(line + strlen(shared_from_start), ' ');
    if (inode) try_mapping(search, start, end, strtoull(inode, NULL, 10));
}

static bool read_mappings(struct search *search) {
    FILE *maps = open_entry(search->pid, "maps");
    if (!maps) return false;
    char *line = NULL;
    for (size_t capacity = 0; !search->found && getline(&line, &capacity, maps) > 0;)
        read_mapping(search, line);
    free(line);
    fclose(maps);
    return true;
}

static void read_mappings_of_threads(struct search *search) {
    char *path = text_format("/proc/%" PRIu32 "/task", search->pid);
    DIR *threads = opendir(path);
    for (struct dirent *entry; threads && !search->has_mappings && (entry = readdir(threads));) {
        search->pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (search->pid) read_mappings(search);
    }
    if (threads) closedir(threads);
    free(path);
}

static void read_settings(uint32_t pid, struct hs_settings *settings) {
    hs_settings_init(settings);
    FILE *variables = open_entry(pid, "environ");
    char *entry = NULL;
    for (size_t capacity = 0; variables && getdelim(&entry, &capacity, '\0', variables) > 0;) {
        if (!starts_with(entry, HS_OPTION_PREFIX)) continue;
        const char *name = entry + strlen(HS_OPTION_PREFIX), *equals = strchr(name, '=');
        const struct hs_option *option =
            equals ? hs_option_find(name, (size_t)(equals - name)) : NULL;
        if (option) hs_option_set(option, equals + 1, settings);
    }
    if (variables) fclose(variables);
    free(entry);
}

// The flags are the seventh field after the name, which may itself hold spaces and brackets.
static bool is_fork(uint32_t pid) {
    char text[512] = {0};
    FILE *file = open_entry(pid, "stat");
    const char *field = file && fread(text, 1, sizeof text - 1, file) ? strrchr(text, ')') : NULL;
    for (int i = 0; field && i < 7; i++) field = strchr(field + 1, ' ');
    if (file) fclose(file);
    return field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

static const char *why_no_file(const struct search *search) {
    if (!search->has_mappings) return "has ended. Name its profile instead.";
    if (!search->has_library)
        return "does not have libheapsieve.so loaded. Start it with `heapsieve run`, or with "
               "LD_PRELOAD.";
    struct hs_settings settings;
    read_settings(search->pid, &settings);
    bool forked = is_fork(search->pid);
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

static void explain(uint32_t pid, const struct search *search) {
    if (!search->out_of_reach || !search->has_library)
        complain("process %" PRIu32 " %s", pid, why_no_file(search));
    else
        complain("process %" PRIu32 " writes to %s, which only root can reach. %s", pid,
                 search->out_of_reach,
                 ends_with(search->out_of_reach, " (deleted)")
                     ? "It will write the profile anew when that grows, or at exit."
                     : "Try again with sudo.");
}

char *pid_profile_path(uint32_t *pid) {
    struct search search = {.pid = *pid, .own_pid = own_pid_of(*pid)};
    if (!read_mappings(&search)) {
        if (errno == ENOENT || errno == ESRCH)
            complain("%" PRIu32 " is neither a file nor a running process", *pid);
        else
            complain("process %" PRIu32 " cannot be read: %s. Try again as its user, or with sudo.",
                     *pid, strerror(errno));
        return NULL;
    }
    if (!search.has_mappings) read_mappings_of_threads(&search);
    if (search.found)
        *pid = search.pid;
    else
        explain(*pid, &search);
    free(search.out_of_reach);
    return search.found;
}
