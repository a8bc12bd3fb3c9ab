#include "report/process/proc.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "sampler/format/attach.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Fields of /proc/PID/stat, counted from the name.
enum {
    PARENT_FIELD = 2,
    FLAGS_FIELD = 7,
    THREADS_FIELD = 18,
    START_FIELD = 20,
    SIZE_FIELD = 21,
    FORKED_WITHOUT_EXEC = 0x40
};

static FILE *open_entry(uint32_t pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/%s", pid, name);
    return fopen(path, "re");
}

uint32_t proc_own_pid(uint32_t pid) {
    FILE *status = open_entry(pid, "status");
    char *line = NULL;
    for (size_t capacity = 0; status && getline(&line, &capacity, status) > 0;)
        if (starts_with(line, "Tgid:\t") || starts_with(line, "NStgid:\t"))
            pid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    if (status) fclose(status);
    free(line);
    return pid;
}

static void add_file(struct proc_maps *maps, uint64_t start, uint64_t end, uint64_t device,
                     uint64_t inode) {
    char *link =
        text_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, maps->pid, start, end);
    char name[HS_PATH_BYTES] = {0};
    if (readlink(link, name, sizeof name - 1) <= 0) {
        free(link);
        return;
    }
    char *inside = text_format("/proc/%" PRIu32 "/root%s", maps->pid, name);
    PUSH(maps->files,
         (struct shared_file){text_copy(name), inside, link, device, inode, start, end - start});
}

// "START-END PERMISSIONS OFFSET DEVICE INODE NAME"
static void read_mapping(struct proc_maps *maps, char *line) {
    maps->has_mappings = true;
    if (strstr(file_name(line), HS_ATTACH_LIBRARY))
        maps->has_attach_library = true;
    else
        maps->has_library |= starts_with(file_name(line), "libheapsieve");
    uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
    const char *const shared_from_start = " rw-s 00000000 ";
    if (!starts_with(line, shared_from_start)) return;
    uint64_t device = strtoull(line + strlen(shared_from_start), &line, 16) << 32;
    device |= strtoull(line + (*line == ':'), &line, 16);
    add_file(maps, start, end, device, strtoull(line, NULL, 10));
}

static bool read_mappings(struct proc_maps *maps) {
    FILE *in = open_entry(maps->pid, "maps");
    if (!in) return false;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, in) > 0;) read_mapping(maps, line);
    free(line);
    fclose(in);
    return true;
}

static void read_mappings_of_threads(struct proc_maps *maps) {
    char *path = text_format("/proc/%" PRIu32 "/task", maps->pid);
    DIR *threads = opendir(path);
    for (struct dirent *entry; threads && !maps->has_mappings && (entry = readdir(threads));) {
        maps->pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (maps->pid) read_mappings(maps);
    }
    if (threads) closedir(threads);
    free(path);
}

bool proc_maps_read(uint32_t pid, struct proc_maps *maps) {
    *maps = (struct proc_maps){.pid = pid};
    if (!read_mappings(maps)) return false;
    if (!maps->has_mappings) read_mappings_of_threads(maps);
    return true;
}

void proc_maps_free(struct proc_maps *maps) {
    for (size_t i = 0; i < maps->files.count; i++) {
        free(maps->files.items[i].name);
        free(maps->files.items[i].inside);
        free(maps->files.items[i].link);
    }
    free(maps->files.items);
}

void proc_settings(uint32_t pid, struct hs_settings *settings) {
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

// The name may itself hold spaces and brackets.
static uint64_t stat_field(uint32_t pid, int number) {
    char text[1024] = {0};
    FILE *file = open_entry(pid, "stat");
    const char *field = file && fread(text, 1, sizeof text - 1, file) ? strrchr(text, ')') : NULL;
    for (int i = 0; field && i < number; i++) field = strchr(field + 1, ' ');
    if (file) fclose(file);
    return field ? strtoull(field, NULL, 10) : 0;
}

bool proc_is_fork(uint32_t pid) {
    return stat_field(pid, FLAGS_FIELD) & FORKED_WITHOUT_EXEC;
}

uint32_t proc_parent(uint32_t pid) {
    return (uint32_t)stat_field(pid, PARENT_FIELD);
}

// A main thread that has ended has no memory, while the others go on.
bool proc_has_ended(uint32_t pid) {
    return !stat_field(pid, SIZE_FIELD) && stat_field(pid, THREADS_FIELD) <= 1;
}

char *proc_name(uint32_t pid) {
    char name[64] = {0};
    FILE *file = open_entry(pid, "comm");
    size_t bytes = file ? fread(name, 1, sizeof name - 1, file) : 0;
    if (file) fclose(file);
    return text_format("%.*s", (int)(bytes - (bytes > 0)), name);
}

bool proc_sees_other_files(uint32_t pid) {
    return !is_same_file(say("/proc/%" PRIu32 "/root", pid).text, "/") ||
           !is_same_file(say("/proc/%" PRIu32 "/ns/mnt", pid).text, "/proc/self/ns/mnt");
}

uint64_t proc_started_unix_ns(uint32_t pid) {
    uint64_t booted_ns = clock_now_ns(CLOCK_REALTIME);
    booted_ns -= clock_now_ns(CLOCK_BOOTTIME);
    return booted_ns + stat_field(pid, START_FIELD) * (SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK));
}

// Adds up the sizes that follow a label, and closes the file, which may be NULL.
static uint64_t sum_sizes(FILE *file, const char *label) {
    char *line = NULL;
    uint64_t bytes = 0;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        if (starts_with(line, label))
            bytes += strtoull(line + strlen(label), NULL, 10)
                     << (ends_with(line, " kB\n") ? 10 : 0);
    if (file) fclose(file);
    free(line);
    return bytes;
}

uint64_t proc_status_number(uint32_t pid, const char *label) {
    return sum_sizes(open_entry(pid, "status"), label);
}

uint32_t proc_outer_pid(uint32_t pid, uint32_t own_pid) {
    uint32_t outer = pid && pid != own_pid ? (uint32_t)proc_status_number(pid, "Tgid:") : 0;
    return outer == own_pid ? 0 : outer;
}

uint64_t proc_anonymous_bytes(uint32_t pid) {
    return proc_status_number(pid, "RssAnon:");
}

uint64_t proc_private_bytes(uint32_t pid) {
    FILE *rollup = open_entry(pid, "smaps_rollup");
    return sum_sizes(rollup ? rollup : open_entry(pid, "smaps"), "Private_Dirty:");
}

// Not every kernel has the files that list a thread's children.
pid_list proc_descendants(uint32_t pid) {
    pid_list all = {0}, parents = {0}, found = {0};
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        uint32_t other = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (!other || other == pid || other == (uint32_t)getpid()) continue;
        PUSH(all, other);
        PUSH(parents, proc_parent(other));
    }
    if (processes) closedir(processes);
    for (size_t next = 0; next <= found.count; next++) {
        uint32_t parent = next ? found.items[next - 1] : pid;
        for (size_t i = 0; i < all.count; i++)
            if (parents.items[i] == parent) PUSH(found, all.items[i]);
    }
    free(all.items);
    free(parents.items);
    return found;
}

bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
