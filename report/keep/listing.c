#include "report/keep/listing.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/parse/packing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *listing_path(const struct listing *listing, const char *name) {
    return text_format("%s%s%s", listing->directory, ends_with(listing->directory, "/") ? "" : "/",
                       name);
}

static bool is_same_inode(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

bool listing_names(const struct listing *listing, const char *name, const struct stat *file) {
    struct stat status;
    return fstatat(listing->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_inode(&status, file);
}

// Opening a device or a pipe may have effects, so it looks first. Sets errno to ENOENT for those.
static int open_entry(const struct listing *listing, const char *name,
                      struct opened_profile *file) {
    int place = openat(listing->descriptor, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (place < 0) return -1;
    bool is_regular = fstat(place, &file->status) == 0 && S_ISREG(file->status.st_mode);
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", place);
    file->descriptor = is_regular ? open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    int error = is_regular ? errno : ENOENT;
    close(place);
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", file->descriptor);
    errno = error;
    return file->descriptor;
}

// Returns NULL or what is wrong. The length is read last, since a running process's file grows.
static char *read_header(struct opened_profile *file, bool *has_magic) {
    struct hs_header raw = {0};
    ssize_t bytes = pread(file->descriptor, &raw, sizeof raw, 0);
    *has_magic = bytes >= HS_MAGIC_BYTES && begins_as_profile(&raw, (size_t)bytes);
    if (bytes < 0 || fstat(file->descriptor, &file->status) != 0)
        return text_format("cannot be read: %s", strerror(errno));
    size_t file_bytes = (size_t)bytes < sizeof raw ? (size_t)bytes
                        : is_snapshot(&raw)        ? SIZE_MAX
                                                   : (size_t)file->status.st_size;
    char *problem = profile_parse_header(&raw, file_bytes, &file->header);
    return problem || !is_snapshot(&raw) ? problem
                                         : check_packed_length(file->descriptor, &file->header,
                                                               (uint64_t)file->status.st_size);
}

static struct listed_profile describe(const char *name, const struct opened_profile *file) {
    const struct hs_header *header = &file->header;
    uint64_t recorded_ns = header->started_unix_ns + header->updated_ns;
    uint64_t written_ns = ns_of_time(file->status.st_mtim);
    return (struct listed_profile){
        .name = text_copy(name),
        .status = file->status,
        .started_unix_ns = header->started_unix_ns,
        .changed_unix_ns = recorded_ns > written_ns ? recorded_ns : written_ns,
        .spare_bytes =
            is_snapshot(header) ? 0 : (uint64_t)file->status.st_size - header->used_bytes,
        .has_end = header->end != HS_END_NONE,
        .is_users = header->flags & HS_FLAG_COPY ||
                    (is_snapshot(header) && !(header->flags & HS_FLAG_AUTOMATIC))};
}

static void add_entry(struct listing *listing, const char *name) {
    struct opened_profile file = {0};
    bool has_magic = false, is_open = open_entry(listing, name, &file) >= 0;
    if (!is_open && errno == ENOENT) return;
    char *problem = is_open ? read_header(&file, &has_magic)
                            : text_format("cannot be read: %s", strerror(errno));
    if (is_open) close(file.descriptor);
    if (!problem) {
        PUSH(listing->profiles, describe(name, &file));
    } else if (has_magic || ends_with(name, ".heap")) {
        char *path = listing_path(listing, name);
        PUSH(listing->problems, text_format("%s: it %s", path, problem));
        free(path);
    }
    free(problem);
}

static int by_change(const void *a, const void *b) {
    const struct listed_profile *one = a, *other = b;
    int order = COMPARE(one->changed_unix_ns, other->changed_unix_ns);
    return order ? order : strcmp(one->name, other->name);
}

int listing_open(struct listing *listing, const char *directory) {
    *listing = (struct listing){.directory = directory,
                                .descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    struct dirent **entries;
    int count =
        listing->descriptor < 0 ? -1 : scandirat(listing->descriptor, ".", &entries, NULL, NULL);
    if (count < 0) return errno;
    for (int i = 0; i < count; i++) {
        add_entry(listing, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    SORT(listing->profiles, by_change);
    return 0;
}

void listing_close(struct listing *listing) {
    if (listing->descriptor >= 0) close(listing->descriptor);
    for (size_t i = 0; i < listing->profiles.count; i++) free(listing->profiles.items[i].name);
    free(listing->profiles.items);
    for (size_t i = 0; i < listing->problems.count; i++) free(listing->problems.items[i]);
    free((void *)listing->problems.items);
}

// An inode's number is soon used again.
static bool is_still(const struct listed_profile *listed, struct opened_profile *file) {
    bool has_magic;
    char *problem = read_header(file, &has_magic);
    bool is_sound = !problem;
    free(problem);
    return is_sound && is_same_inode(&file->status, &listed->status) &&
           file->header.started_unix_ns == listed->started_unix_ns;
}

bool listing_reopen(const struct listing *listing, const struct listed_profile *listed,
                    struct opened_profile *opened) {
    if (open_entry(listing, listed->name, opened) < 0) return false;
    if (is_still(listed, opened)) {
        opened->liveness = profile_liveness(opened->path, &opened->header);
        if (opened->liveness == LIVENESS_HELD || is_still(listed, opened)) return true;
    }
    close(opened->descriptor);
    return false;
}
