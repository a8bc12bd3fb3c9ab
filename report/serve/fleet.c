#include "report/serve/fleet.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/model/model.h"
#include "report/process/liveness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IDLE_NS (UINT64_C(3600) * SECOND_NS)

enum { NAME_COLUMNS = 64, NAME_BYTES = 4096 };

struct refresh {
    struct fleet *fleet;
    struct fleet before; // only its processes and their keys
    struct writer_search writers;
    VECTOR(char *) unread; // files and directories
    uint64_t now_ns;
};

struct process_key process_key_of(const struct hs_header *header) {
    return (struct process_key){
        {header->pid, header->started_monotonic_ns, header->started_unix_ns}};
}

const struct fleet_process *fleet_find(const struct fleet *fleet, struct process_key key) {
    uint32_t number;
    return index_find(&fleet->keys, key.words, COUNT_OF(key.words), &number)
               ? &fleet->processes.items[number]
               : NULL;
}

// The string that lies `offset` bytes into a record, or NULL.
static const char *read_string(int descriptor, hs_ref record, size_t offset,
                               char text[static NAME_BYTES]) {
    off_t at = (off_t)record * HS_WORD_BYTES + (off_t)offset;
    ssize_t bytes = record ? pread(descriptor, text, NAME_BYTES - 1, at) : 0;
    if (bytes <= 0) return NULL;
    text[bytes] = '\0';
    return *text ? text : NULL;
}

static char *read_program(int descriptor, const struct hs_header *header) {
    char first[NAME_BYTES], path[NAME_BYTES];
    const char *name = program_name(
        read_string(descriptor, header->command, offsetof(struct hs_text, text), first),
        read_string(descriptor, header->program, offsetof(struct hs_module, path), path));
    return text_fitted(*name ? name : program_name(NULL, NULL), NAME_COLUMNS);
}

static uint32_t find_program(const struct fleet *fleet, const char *name) {
    for (uint32_t i = 0; i < fleet->programs.count; i++)
        if (strcmp(fleet->programs.items[i].name, name) == 0) return i;
    return NONE;
}

static uint32_t add_program(struct fleet *fleet, const char *name) {
    PUSH(fleet->programs, (struct fleet_program){.name = text_copy(name)});
    return (uint32_t)fleet->programs.count - 1;
}

// Short-lived programs, which are seen only once they have ended, leave room for services.
static uint32_t account_for(struct fleet *fleet, const struct fleet_process *process,
                            uint64_t now_ns) {
    uint32_t found = find_program(fleet, process->program);
    if (found != NONE) return found;
    uint32_t others = find_program(fleet, OTHER_PROGRAMS);
    size_t most = process->is_running ? MOST_PROGRAMS : MOST_PROGRAMS / 2;
    if (fleet->programs.count - (others != NONE) < most)
        return add_program(fleet, process->program);
    for (uint32_t i = 0; i < fleet->programs.count; i++) {
        struct fleet_program *program = &fleet->programs.items[i];
        if (i == others || now_ns - program->active_ns < IDLE_NS) continue;
        free(program->name);
        *program = (struct fleet_program){.name = text_copy(process->program)};
        return i;
    }
    return others != NONE ? others : add_program(fleet, OTHER_PROGRAMS);
}

// The running come first, so that it is they which get the last places.
static void settle_accounts(struct refresh *refresh, bool of_running) {
    struct fleet *fleet = refresh->fleet;
    for (size_t i = 0; i < fleet->processes.count; i++) {
        struct fleet_process *process = &fleet->processes.items[i];
        if (process->is_running != of_running) continue;
        const struct fleet_process *before = fleet_find(&refresh->before, process->key);
        uint64_t counted_bytes = before ? before->allocated_bytes : 0;
        if (process->allocated_bytes < counted_bytes) process->allocated_bytes = counted_bytes;
        if (!of_running && process->allocated_bytes == counted_bytes) continue;
        process->account = before && before->is_running
                               ? before->account
                               : account_for(fleet, process, refresh->now_ns);
        struct fleet_program *program = &fleet->programs.items[process->account];
        program->allocated_bytes += process->allocated_bytes - counted_bytes;
        program->running += of_running;
        program->active_ns = refresh->now_ns;
    }
}

static void forget(struct fleet_process *process) {
    free(process->path);
    free(process->program);
}

// Takes its strings. Of two files of one process, that which it writes to counts, or the later.
static void add_process(struct fleet *fleet, struct fleet_process process) {
    uint32_t number;
    if (index_add(&fleet->keys, process.key.words, COUNT_OF(process.key.words), &number)) {
        PUSH(fleet->processes, process);
        return;
    }
    struct fleet_process *rival = &fleet->processes.items[number];
    bool wins = process.is_running != rival->is_running ? process.is_running
                                                        : process.updated_ns > rival->updated_ns;
    forget(wins ? rival : &process);
    if (wins) *rival = process;
}

// Proving that a process is dead may take a search of /proc, so that is done once.
static bool stays_dead(const struct fleet_process *before, const char *path,
                       const struct hs_header *header) {
    return before && !before->is_running && before->end == header->end &&
           before->updated_ns == header->updated_ns && strcmp(before->path, path) == 0;
}

static void add_profile(struct refresh *refresh, const char *path, int descriptor,
                        const struct hs_header *header) {
    struct process_key key = process_key_of(header);
    const struct fleet_process *before = fleet_find(&refresh->before, key);
    bool is_running = !stays_dead(before, path, header) && profile_is_running(path, header);
    uint32_t pid = before ? before->pid : 0;
    if (is_running && !(before && before->is_running))
        pid = profile_writer_among(&refresh->writers, path, header);
    add_process(refresh->fleet,
                (struct fleet_process){.key = key,
                                       .path = text_copy(path),
                                       .program = before ? text_copy(before->program)
                                                         : read_program(descriptor, header),
                                       .pid = pid,
                                       .own_pid = header->pid,
                                       .is_running = is_running,
                                       .end = (enum hs_end)header->end,
                                       .flags = header->flags,
                                       .live_variance = header->live_variance,
                                       .max_interval_bytes = header->max_interval_bytes,
                                       .notices = header->notices,
                                       .started_unix_ns = header->started_unix_ns,
                                       .updated_ns = header->updated_ns,
                                       .allocated_bytes = header->allocated_bytes,
                                       .resident_bytes = header->resident_bytes,
                                       .profile_bytes = header->used_bytes,
                                       .live_bytes = header->live_bytes});
}

// Returns false if it should be a profile, and is no sound one.
static bool read_file(struct refresh *refresh, const char *path, int descriptor) {
    struct hs_header raw, header;
    ssize_t bytes = pread(descriptor, &raw, sizeof raw, 0);
    if (bytes < HS_MAGIC_BYTES || !begins_as_profile(&raw, (size_t)bytes))
        return !ends_with(path, ".heap");
    if (is_snapshot(&raw)) return true;
    struct stat status; // after the header, since the file grows first
    if (bytes != sizeof raw || fstat(descriptor, &status) != 0) return false;
    char *problem = profile_parse_header(&raw, (size_t)status.st_size, &header);
    bool is_sound = !problem;
    free(problem);
    if (is_sound && !(header.flags & HS_FLAG_COPY)) add_profile(refresh, path, descriptor, &header);
    return is_sound;
}

static bool is_regular(DIR *directory, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK) return entry->d_type == DT_REG;
    return fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode);
}

static void read_directory(struct refresh *refresh, const char *name) {
    char *prefix = text_format("%s%s", name, ends_with(name, "/") ? "" : "/");
    DIR *directory = opendir(name);
    if (!directory) {
        refresh->fleet->unreadable_directories++;
        PUSH(refresh->unread, prefix);
        return;
    }
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (!is_regular(directory, entry)) continue;
        char *path = text_format("%s%s", prefix, entry->d_name);
        int descriptor = openat(dirfd(directory), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0 ? errno != ENOENT && ends_with(path, ".heap")
                           : !read_file(refresh, path, descriptor)) {
            refresh->fleet->unreadable_files++;
            PUSH(refresh->unread, text_copy(path));
        }
        if (descriptor >= 0) close(descriptor);
        free(path);
    }
    closedir(directory);
    free(prefix);
}

// If its file can be read again later, what it had allocated must not count twice.
static void remember_unread(struct refresh *refresh, const struct fleet_process *before) {
    for (size_t i = 0; i < refresh->unread.count; i++) {
        if (!starts_with(before->path, refresh->unread.items[i])) continue;
        struct fleet_process process = *before;
        process.path = text_copy(before->path);
        process.program = text_copy(before->program);
        process.is_running = false;
        process.updated_ns = UINT64_MAX; // so that it is not taken to stay dead
        add_process(refresh->fleet, process);
        return;
    }
}

void fleet_refresh(struct fleet *fleet) {
    struct refresh refresh = {.fleet = fleet,
                              .before = {.processes = fleet->processes, .keys = fleet->keys},
                              .now_ns = clock_now_ns(CLOCK_MONOTONIC)};
    *fleet = (struct fleet){.directories = fleet->directories,
                            .programs = fleet->programs,
                            .refreshed_ns = refresh.now_ns};
    for (char *const *name = fleet->directories; *name; name++) read_directory(&refresh, *name);
    for (size_t i = 0; i < refresh.before.processes.count; i++)
        if (!fleet_find(fleet, refresh.before.processes.items[i].key))
            remember_unread(&refresh, &refresh.before.processes.items[i]);
    for (size_t i = 0; i < fleet->programs.count; i++) {
        struct fleet_program *program = &fleet->programs.items[i];
        if (program->running) program->active_ns = refresh.now_ns;
        program->running = 0;
    }
    settle_accounts(&refresh, true);
    settle_accounts(&refresh, false);
    for (size_t i = 0; i < refresh.unread.count; i++) free(refresh.unread.items[i]);
    free((void *)refresh.unread.items);
    writer_search_free(&refresh.writers);
    fleet_free(&refresh.before);
}

bool fleet_matches(const struct fleet *fleet, const struct fleet_process *process,
                   struct fleet_choice choice) {
    if (choice.pid && choice.pid != (process->pid ? process->pid : process->own_pid)) return false;
    return !choice.program || strcmp(choice.program, process->program) == 0 ||
           (process->is_running &&
            strcmp(choice.program, fleet->programs.items[process->account].name) == 0);
}

bool fleet_add_target(const struct fleet_process *process, struct targets *targets) {
    return targets_add_listed(targets, process->path, process->is_running ? process->pid : 0);
}

size_t fleet_select(const struct fleet *fleet, struct fleet_choice choice,
                    struct targets *targets) {
    size_t count = 0;
    for (size_t i = 0; i < fleet->processes.count; i++) {
        const struct fleet_process *process = &fleet->processes.items[i];
        if (process->is_running && fleet_matches(fleet, process, choice))
            count += fleet_add_target(process, targets);
    }
    return count;
}

void fleet_free(struct fleet *fleet) {
    for (size_t i = 0; i < fleet->processes.count; i++) forget(&fleet->processes.items[i]);
    for (size_t i = 0; i < fleet->programs.count; i++) free(fleet->programs.items[i].name);
    free(fleet->processes.items);
    free(fleet->programs.items);
    index_free(&fleet->keys);
}
