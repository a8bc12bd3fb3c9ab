#include "report/snapshot/save.h"

#include "report/base/error.h"
#include "report/base/replace.h"
#include "report/load/selection.h"
#include "report/process/liveness.h"
#include "report/snapshot/compose.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct saver {
    struct model model;
    struct naming naming;
    FILE *out;
    int signal;
    struct omissions omissions;
};

static bool add_profile(const struct profile_file *file, void *data) {
    struct saver *saver = data;
    return compose_snapshot(saver->out, &saver->naming, file, saver->signal,
                            saver->omissions.lacks_profiles);
}

static bool compose_all(struct saver *saver, const struct targets *targets, byte_list *bytes) {
    saver->out = allocated(open_memstream(&bytes->items, &bytes->count));
    bool done = select_profiles(targets, add_profile, saver, &saver->omissions);
    if (done) omissions_print(&saver->omissions);
    omissions_free(&saver->omissions);
    bool failed = ferror(saver->out);
    if (fclose(saver->out) != 0 || failed) allocated(NULL);
    return done;
}

static int write_anywhere(const char *path, const byte_list *bytes) {
    if (strcmp(path, "-") != 0) return file_write(path, bytes->items, bytes->count, 0600);
    bool written = fwrite(bytes->items, 1, bytes->count, stdout) == bytes->count;
    return fflush(stdout) == 0 && written ? 0 : errno;
}

bool snapshot_in_memory(const struct targets *targets, directory_list symbols, byte_list *bytes) {
    struct saver saver = {.naming = {.model = &saver.model, .search.directories = symbols}};
    bool composed = compose_all(&saver, targets, bytes);
    naming_free(&saver.naming);
    model_free(&saver.model);
    return composed;
}

bool save_snapshot(const struct targets *targets, directory_list symbols, const char *path) {
    byte_list bytes = {0};
    bool composed = snapshot_in_memory(targets, symbols, &bytes);
    int error = composed ? write_anywhere(path, &bytes) : 0;
    free(bytes.items);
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
            profile_is_held(path, &header))
            continue;
        // An image that called exec shares its pid with the one that was killed.
        saver.signal = header.pid == pid && header.end == HS_END_NONE ? signal : 0;
        byte_list bytes = {0};
        struct targets one = {.paths = {&path, 1, 1}, .scans = targets->scans};
        if (compose_all(&saver, &one, &bytes)) {
            mark_automatic(&bytes);
            error = file_supplant(path, bytes.items, bytes.count, 0600);
        }
        free(bytes.items);
        if (error)
            complain("cannot add the names to %s: %s. The profiles are intact, but need their "
                     "binaries until `heapsieve snapshot` copies them.",
                     path, strerror(error));
    }
    naming_free(&saver.naming);
    model_free(&saver.model);
}
