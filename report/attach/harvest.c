#include "report/attach/harvest.h"

#include "report/base/error.h"
#include "report/base/replace.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/process/liveness.h"
#include "report/snapshot/compose.h"
#include "report/snapshot/save.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static struct phrase path_of(int descriptor) {
    return say("/proc/self/fd/%d", descriptor);
}

static bool is_held(const struct harvest *harvest, int descriptor, uint64_t run_id) {
    for (size_t i = 0; i < harvest->directories.count; i++) {
        const struct held_directory *held = &harvest->directories.items[i];
        if (held->run_id == run_id &&
            is_same_file(path_of(held->descriptor).text, path_of(descriptor).text))
            return true;
    }
    return false;
}

void harvest_watch(struct harvest *harvest, uint32_t pid, const char *path, uint64_t run_id) {
    PUSH(harvest->processes, (struct harvested_process){pid, proc_own_pid(pid)});
    char *name = text_format("%.*s", (int)(file_name(path) - path), path);
    int descriptor = open(name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0 && !is_held(harvest, descriptor, run_id)) {
        struct held_directory held = {descriptor, .root = -1, .mounts = -1, .run_id = run_id,
                                      .name = starts_with(name, "/proc/") ? NULL : text_copy(name)};
        if (proc_sees_other_files(pid)) {
            held.root = open(say("/proc/%" PRIu32 "/root", pid).text, O_PATH | O_CLOEXEC);
            held.mounts = open(say("/proc/%" PRIu32 "/ns/mnt", pid).text, O_RDONLY | O_CLOEXEC);
        }
        PUSH(harvest->directories, held);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    free(name);
}

static struct targets list_profiles(const struct held_directory *directory) {
    struct targets targets = {.run_id = directory->run_id, .needs_header = true};
    if (targets.run_id) targets_add_directory(&targets, path_of(directory->descriptor).text);
    return targets;
}

pid_list harvest_writers(const struct harvest *harvest) {
    pid_list writers = {0};
    for (size_t i = 0; i < harvest->directories.count; i++) {
        struct targets all = list_profiles(&harvest->directories.items[i]);
        for (size_t j = 0; j < all.paths.count; j++) {
            const char *path = all.paths.items[j];
            struct hs_header header;
            uint32_t pid = profile_file_peek(path, &header) && profile_is_running(path, &header)
                               ? profile_writer(path, &header)
                               : 0;
            if (pid) PUSH(writers, pid);
        }
        targets_free(&all);
    }
    return writers;
}

// Returns whether the profile is one to gather. The pid is zero unless its process lives.
static bool is_wanted(const struct harvest *harvest, const char *path, uint32_t *pid) {
    struct hs_header header;
    *pid = 0;
    if (!profile_file_peek(path, &header) || is_snapshot(&header) ||
        profile_is_running(path, &header))
        return false;
    for (size_t i = 0; i < harvest->processes.count; i++) {
        const struct harvested_process *process = &harvest->processes.items[i];
        if (process->own_pid != header.pid) continue;
        if (!proc_has_ended(process->pid)) *pid = process->pid;
        return true;
    }
    return header.flags & HS_FLAG_FORKED;
}

static void add_profile(struct targets *targets, char *path, uint32_t pid) {
    PUSH(targets->paths, path);
    PUSH(targets->pids, pid);
}

// The process chose its name, so only plain characters of it go into ours.
static void append_placeholder(char **path, char letter, const char *program, uint32_t pid) {
    struct utsname names;
    if (letter == 'e')
        for (const char *c = program; *c; c++)
            text_append(path, "%c", isalnum((unsigned char)*c) || *c == '-' ? *c : '_');
    if (letter == 'p') text_append(path, "%" PRIu32, pid);
    if (letter == 't') text_append(path, "%lld", (long long)time(NULL));
    if (letter == 'h' && uname(&names) == 0) text_append(path, "%s", names.nodename);
    if (letter == '%') text_append(path, "%%");
}

static void expand(char **path, const char *pattern, const char *program, uint32_t pid) {
    for (bool varies = false; *pattern; pattern++) {
        if (varies && *pattern == '/') mkdir(*path, 0777);
        varies |= pattern[0] == '%' && pattern[1] != '%';
        if (*pattern == '%')
            append_placeholder(path, *++pattern, program, pid);
        else
            text_append(path, "%c", *pattern);
    }
}

static char *name_snapshot(struct named_output output, const char *program, uint32_t pid) {
    char *path = text_copy("");
    expand(&path, output.pattern ? output.pattern : HS_DEFAULT_OUTPUT, program, pid);
    if (output.pattern && (ends_with(path, "/") || is_same_file(path, output.directory)))
        expand(&path, &("/" HS_DEFAULT_OUTPUT)[ends_with(path, "/")], program, pid);
    return path;
}

// Returns the new file's path, or NULL after a complaint. It takes the name.
static char *create_snapshot(char *name, const byte_list *bytes) {
    const char *suffix = ends_with(name, ".heap") ? ".heap" : "";
    name[strlen(name) - strlen(suffix)] = '\0';
    char *path;
    int descriptor = file_create(name, suffix, &path), error = descriptor < 0 ? errno : 0;
    free(name);
    if (!error) {
        close(descriptor);
        error = file_supplant(path, bytes->items, bytes->count, 0600);
        if (!error) return path;
        unlink(path);
    }
    complain("cannot write %s: %s", path, strerror(error));
    free(path);
    return NULL;
}

static void remove_as_owner(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) return;
    setfsuid(status.st_uid);
    int error = unlink(path) == 0 ? 0 : errno;
    setfsuid(geteuid());
    if (error) complain("cannot remove the process's %s: %s", file_name(path), strerror(error));
}

static bool move_into_snapshot(const struct targets *moving, directory_list roots, char *name,
                               struct targets *kept) {
    byte_list bytes = {0};
    bool is_composed = snapshot_in_memory(moving, roots, &bytes);
    char *path = is_composed ? create_snapshot(name, &bytes) : NULL;
    if (!is_composed) free(name);
    free(bytes.items);
    for (size_t i = 0; i < moving->paths.count; i++) {
        char where[HS_PATH_BYTES] = {0};
        int descriptor = path ? -1 : open(moving->paths.items[i], O_PATH | O_CLOEXEC);
        if (path)
            remove_as_owner(moving->paths.items[i]);
        else if (readlink(path_of(descriptor).text, where, sizeof where - 1) > 0)
            complain("the profile stays at %s, as the process sees it", where);
        if (descriptor >= 0) close(descriptor);
    }
    if (path) add_profile(kept, path, 0);
    return path;
}

// Its binaries will be out of reach once the process has gone.
static void add_names(char *path, uint32_t pid, directory_list roots) {
    struct targets one = {.paths = {&path, 1, 1}, .pids = {&pid, 1, 1}};
    byte_list bytes = {0};
    bool is_composed = snapshot_in_memory(&one, roots, &bytes);
    if (is_composed) mark_automatic(&bytes);
    int error = is_composed ? file_supplant(path, bytes.items, bytes.count, 0600) : 0;
    if (error) complain("cannot add the names to %s: %s", file_name(path), strerror(error));
    free(bytes.items);
}

static bool may_stay(const struct held_directory *directory, struct named_output output) {
    if (!directory->name || !output.pattern) return directory->name;
    // With a placeholder among its directories, the output is any below the part that is fixed.
    char *named = realpath(output.directory, NULL), *own = realpath(directory->name, NULL);
    bool is_there =
        named && own && starts_with(own, named) &&
        (!own[strlen(named)] || (own[strlen(named)] == '/' && strchr(output.pattern, '%') &&
                                 strchr(strchr(output.pattern, '%'), '/')));
    free(own);
    free(named);
    return is_there;
}

bool harvest_would_move(const struct harvest *harvest, struct named_output output) {
    for (size_t i = 0; i < harvest->directories.count; i++)
        if (!may_stay(&harvest->directories.items[i], output)) return true;
    return false;
}

bool harvest_finish(const struct harvest *harvest, struct named_output output, const char *program,
                    struct targets *kept) {
    struct string_pool strings = {0};
    directory_list roots = {0};
    struct targets moving = {0};
    for (size_t i = 0; i < harvest->directories.count; i++) {
        const struct held_directory *directory = &harvest->directories.items[i];
        if (directory->root >= 0) PUSH(roots, intern(&strings, path_of(directory->root).text));
        struct targets all = list_profiles(directory);
        for (size_t j = 0; j < all.paths.count; j++) {
            char *path = all.paths.items[j];
            uint32_t pid;
            if (!is_wanted(harvest, path, &pid)) continue;
            if (!may_stay(directory, output)) {
                add_profile(&moving, text_copy(path), pid);
                continue;
            }
            if (directory->root >= 0) add_names(path, pid, roots);
            add_profile(kept, text_format("%s%s", directory->name, file_name(path)), pid);
        }
        targets_free(&all);
    }
    bool done =
        !moving.paths.count ||
        move_into_snapshot(&moving, roots,
                           name_snapshot(output, program, harvest->processes.items[0].pid), kept);
    targets_free(&moving);
    free((void *)roots.items);
    string_pool_free(&strings);
    return done;
}

void harvest_free(struct harvest *harvest) {
    for (size_t i = 0; i < harvest->directories.count; i++) {
        struct held_directory *directory = &harvest->directories.items[i];
        close(directory->descriptor);
        if (directory->root >= 0) close(directory->root);
        if (directory->mounts >= 0) close(directory->mounts);
        free(directory->name);
    }
    free(harvest->directories.items);
    free(harvest->processes.items);
}
