#include "report/keep/archive.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/replace.h"
#include "report/base/text.h"
#include "report/process/proc.h"
#include "report/snapshot/compose.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_STEM_BYTES = 200 };

bool archive_prepare(const char *archive, directory_list sources) {
    char *inside = text_format("%s/.", archive);
    bool is_usable = (mkdir(archive, 0700) == 0 || errno == EEXIST) && access(inside, W_OK) == 0;
    if (!is_usable) complain("cannot use %s as the archive: %s", archive, strerror(errno));
    free(inside);
    for (size_t i = 0; is_usable && i < sources.count; i++)
        if (is_same_file(archive, sources.items[i]))
            return complain("the archive %s is served too. Give it a directory of its own.",
                            archive);
    return is_usable;
}

// The process's start tells it from others that had its pid, and so its file's name.
static char *saved_path(const char *archive, const struct listed_profile *listed) {
    size_t bytes = strlen(listed->name) - (ends_with(listed->name, ".heap") ? strlen(".heap") : 0);
    time_t seconds = (time_t)(listed->started_unix_ns / SECOND_NS);
    char start[32] = "";
    strftime(start, sizeof start, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &(struct tm){0}));
    return text_format("%s/%.*s.%s.%09uZ.heap", archive,
                       bytes < MOST_STEM_BYTES ? (int)bytes : MOST_STEM_BYTES, listed->name, start,
                       (unsigned)(listed->started_unix_ns % SECOND_NS));
}

bool archive_has(const char *archive, const struct listed_profile *listed) {
    char *path = saved_path(archive, listed);
    struct stat status;
    bool has = lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
    free(path);
    return has;
}

// Returns NULL, or why there is no snapshot.
static char *compose(const struct opened_profile *opened, struct naming *naming, byte_list *bytes) {
    if (!naming) return text_copy("crashed the search for names, or took too long");
    struct profile_file file;
    char *problem = profile_file_try(opened->path, &file);
    FILE *out = allocated(open_memstream(&bytes->items, &bytes->count));
    if (!problem && !compose_snapshot(out, naming, &file, 0, false))
        problem = text_copy("is too large for a snapshot");
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) allocated(NULL);
    profile_file_close(&file);
    if (!problem) mark_automatic(bytes);
    return problem;
}

// Returns zero or an error number.
static int read_raw(const struct opened_profile *opened, byte_list *bytes) {
    bytes->count =
        is_snapshot(&opened->header) ? (size_t)opened->status.st_size : opened->header.used_bytes;
    free(bytes->items);
    bytes->items = zeroed(bytes->count, 1);
    for (size_t done = 0; done < bytes->count;) {
        ssize_t got =
            pread(opened->descriptor, bytes->items + done, bytes->count - done, (off_t)done);
        if (got <= 0) return got ? errno : EIO;
        done += (size_t)got;
    }
    return 0;
}

static int flush(const char *path) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int error = descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL) ? errno : 0;
    if (descriptor >= 0) close(descriptor);
    return error;
}

// The original may be deleted next, so the copy must be on the disk.
static int write_durably(const char *archive, const char *path, const byte_list *bytes) {
    int error = file_supplant(path, bytes->items, bytes->count, 0600);
    if (error) return error;
    error = flush(path);
    if (!error) error = flush(archive);
    if (error) unlink(path);
    return error;
}

void archive_save(const char *archive, const struct listing *listing,
                  const struct listed_profile *listed, struct naming *naming, bool is_retry) {
    struct opened_profile opened;
    if (!listing_reopen(listing, listed, &opened)) return;
    byte_list bytes = {0};
    char *source = listing_path(listing, listed->name), *path = saved_path(archive, listed);
    char *problem = compose(&opened, naming, &bytes);
    int error = problem ? read_raw(&opened, &bytes) : 0;
    if (!error) error = write_durably(archive, path, &bytes);
    if (!error && problem)
        complain("%s %s. It is saved as it is, without names: %s", source, problem, path);
    else if (!error)
        complain("process %u ended abruptly. Its profile is saved: %s", opened.header.pid, path);
    else if (!is_retry)
        complain("cannot save %s in %s: %s. It is kept, and will be tried again.", source, archive,
                 strerror(error));
    if (error && !problem && !is_snapshot(&opened.header) && opened.status.st_nlink == 1 &&
        listing_names(listing, listed->name, &opened.status))
        file_supplant(source, bytes.items, bytes.count, 0600);
    close(opened.descriptor);
    free(problem);
    free(path);
    free(source);
    free(bytes.items);
}
