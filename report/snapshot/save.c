#include "report/snapshot/save.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/snapshot/compose.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct saver {
    struct model model;
    struct naming naming;
    FILE *out;
    int signal;
};

static bool add_profile(const struct profile_file *file, void *data) {
    struct saver *saver = data;
    return compose_snapshot(saver->out, &saver->naming, file, saver->signal);
}

static bool compose_all(struct saver *saver, const struct targets *targets, byte_list *bytes) {
    saver->out = allocated(open_memstream(&bytes->items, &bytes->count));
    bool done = true;
    struct profile_file file;
    for (size_t i = 0; done && i < targets->paths.count; i++)
        done = targets_open(targets, i, &file) && profile_file_each(&file, add_profile, saver);
    bool failed = ferror(saver->out);
    if (fclose(saver->out) != 0 || failed) allocated(NULL);
    return done;
}

// Closes the descriptor, which is -1 if it could not be opened. Sets errno on failure.
static bool write_all(int descriptor, const byte_list *bytes) {
    if (descriptor < 0) return false;
    FILE *out = allocated(fdopen(descriptor, "w"));
    bool written = fwrite(bytes->items, 1, bytes->count, out) == bytes->count;
    return fclose(out) == 0 && written;
}

// Only root can give a file away, and only root needs to, so a failure does not matter.
static void inherit_access(int descriptor, const char *path) {
    struct stat old;
    if (stat(path, &old) == 0 && fchown(descriptor, old.st_uid, old.st_gid) == 0)
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
}

static int write_and_rename(const char *path, const byte_list *bytes) {
    char *draft = text_format("%.*s.heapsieve-XXXXXX", (int)(file_name(path) - path), path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor >= 0) inherit_access(descriptor, path);
    int error = write_all(descriptor, bytes) && rename(draft, path) == 0 ? 0 : errno;
    if (error && descriptor >= 0) unlink(draft);
    free(draft);
    return error;
}

// Returns an errno or zero. Signals wait, since a draft left behind would pass for one more
// profile.
static int replace_file(const char *path, const byte_list *bytes) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &all, &before);
    sighandler_t on_file_limit = signal(SIGXFSZ, SIG_IGN);
    char *resolved = realpath(path, NULL);
    int error = write_and_rename(resolved ? resolved : path, bytes);
    free(resolved);
    signal(SIGXFSZ, on_file_limit);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

static int write_anywhere(const char *path, const byte_list *bytes) {
    struct stat status;
    if (strcmp(path, "-") == 0) return write_all(dup(STDOUT_FILENO), bytes) ? 0 : errno;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) return replace_file(path, bytes);
    return write_all(open(path, O_WRONLY | O_CLOEXEC), bytes) ? 0 : errno;
}

bool save_snapshot(const struct targets *targets, directory_list symbols, const char *path) {
    struct saver saver = {.naming = {.model = &saver.model, .search.directories = symbols}};
    byte_list bytes = {0};
    bool composed = compose_all(&saver, targets, &bytes);
    int error = composed ? write_anywhere(path, &bytes) : 0;
    free(bytes.items);
    naming_free(&saver.naming);
    model_free(&saver.model);
    return error ? complain("cannot write %s: %s", path, strerror(error)) : composed;
}

// Orphans become our children too, but they start later.
static uint32_t pid_of_child(const struct targets *targets) {
    struct hs_header header, first = {.started_monotonic_ns = UINT64_MAX};
    for (size_t i = 0; i < targets->paths.count; i++)
        if (profile_file_peek(targets->paths.items[i], &header) &&
            header.parent_pid == (uint32_t)getpid() &&
            header.started_monotonic_ns < first.started_monotonic_ns)
            first = header;
    return first.pid;
}

void snapshot_in_place(const struct targets *targets, int signal) {
    uint32_t pid = signal ? pid_of_child(targets) : 0;
    struct saver saver = {.naming.model = &saver.model};
    int error = 0;
    for (size_t i = 0; !error && i < targets->paths.count; i++) {
        char *path = targets->paths.items[i];
        struct hs_header header;
        if (!profile_file_peek(path, &header) || is_snapshot(&header) ||
            profile_file_is_held(path, &header))
            continue;
        // An image that called exec shares its pid with the one that was killed.
        saver.signal = header.pid == pid && header.end == HS_END_NONE ? signal : 0;
        byte_list bytes = {0};
        struct targets one = {.paths = {&path, 1, 1}};
        if (compose_all(&saver, &one, &bytes)) error = replace_file(path, &bytes);
        free(bytes.items);
        if (error)
            complain("cannot add the names to %s: %s. The profiles are intact, but need their "
                     "binaries until `heapsieve snapshot` copies them.",
                     path, strerror(error));
    }
    naming_free(&saver.naming);
    model_free(&saver.model);
}
