#include "report/trace/headroom.h"

#include "report/base/text.h"
#include "report/trace/task.h"
#include "sampler/proc/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TEXT_BYTES = 8192 };

struct limit_files {
    const char *controller; // empty for version 2
    const char *limit;
    const char *usage;
    const char *idle_label; // in memory.stat; NULL for a limit on tasks
};

static const struct limit_files limits[] = {
    {"memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
    {"memory", "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes",
     "total_inactive_file "},
    {"pids", "pids.max", "pids.current", NULL},
    {"", "memory.max", "memory.current", "inactive_file "},
    {"", "memory.high", "memory.current", "inactive_file "},
    {"", "pids.max", "pids.current", NULL},
};

static const char *read_in(const char *directory, const char *name, char text[TEXT_BYTES]) {
    char *path = text_format("%s/%s", directory, name);
    hs_proc_read(path, text, TEXT_BYTES);
    free(path);
    return text;
}

static uint64_t left_of(uint64_t limit, uint64_t used) {
    return limit > used ? limit - used : 0;
}

static void add_limit(struct headroom *room, const char *directory,
                      const struct limit_files *files) {
    char text[TEXT_BYTES], *end;
    uint64_t limit = strtoull(read_in(directory, files->limit, text), &end, 10);
    if (end == text) return;
    uint64_t used = strtoull(read_in(directory, files->usage, text), NULL, 10);
    if (files->idle_label)
        used = left_of(
            used, labelled_number(read_in(directory, "memory.stat", text), files->idle_label, 10));
    uint64_t *least = files->idle_label ? &room->memory_bytes : &room->tasks;
    *least = MIN(*least, left_of(limit, used));
}

static bool lists(const char *list, const char *word) {
    char *padded = text_format(",%s,", list), *sought = text_format(",%s,", word);
    bool is_listed = strstr(padded, sought);
    free(padded);
    free(sought);
    return is_listed;
}

// "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS". Returns whether it shows the
// group.
static bool add_mount(struct headroom *room, const char *line, const char *controllers,
                      const char *group) {
    char root[PATH_MAX], point[PATH_MAX], type[16], options[256];
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(line, "%*s %*s %*s %4095s %4095s", root, point) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
        strcmp(type, *controllers ? "cgroup" : "cgroup2") != 0 ||
        (*controllers && !lists(options, controllers)) || !starts_with(group, root))
        return false;
    const char *below = group + (root[1] ? strlen(root) : 0);
    if ((*below && *below != '/') || starts_with(below, "/..")) return false;
    char *directory = text_format("%s%s/", point, below);
    for (char *slash; (slash = strrchr(directory + strlen(point), '/'));) {
        *slash = '\0';
        for (size_t i = 0; i < COUNT_OF(limits); i++)
            if (lists(controllers, limits[i].controller)) add_limit(room, directory, &limits[i]);
    }
    free(directory);
    return true;
}

static FILE *open_path(char *path) {
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

static bool add_group(struct headroom *room, const char *proc, const char *controllers,
                      const char *group) {
    FILE *mounts = open_path(text_format("%s/self/mountinfo", proc));
    char *line = NULL;
    bool is_seen = false;
    for (size_t capacity = 0; mounts && getline(&line, &capacity, mounts) > 0;)
        is_seen |= add_mount(room, line, controllers, group);
    if (mounts) fclose(mounts);
    free(line);
    return is_seen;
}

// "ID:CONTROLLERS:GROUP". Version 2 is last, and has the memory controller if no other line does.
static void add_groups(struct headroom *room, const char *proc, uint32_t pid) {
    FILE *groups = open_path(text_format("%s/%u/cgroup", proc, pid));
    char *line = NULL;
    bool has_memory = false;
    for (size_t capacity = 0; groups && getline(&line, &capacity, groups) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group) continue;
        bool is_memory = lists(controllers, "memory") || (!*controllers && !has_memory);
        if (!is_memory && *controllers && !lists(controllers, "pids")) continue;
        room->is_partial |= !add_group(room, proc, controllers, group) && is_memory;
        has_memory |= is_memory;
    }
    if (groups) fclose(groups);
    free(line);
}

struct headroom headroom_of(const char *proc, uint32_t pid) {
    char text[TEXT_BYTES];
    bool is_strict = read_in(proc, "sys/vm/overcommit_memory", text)[0] == '2';
    read_in(proc, "meminfo", text);
    struct headroom room = {labelled_number(text, "MemAvailable:", 10) << 10, UINT64_MAX,
                            UINT64_MAX, false};
    if (is_strict)
        room.committed_bytes = left_of(labelled_number(text, "CommitLimit:", 10),
                                       labelled_number(text, "Committed_AS:", 10))
                               << 10;
    add_groups(&room, proc, pid);
    return room;
}
