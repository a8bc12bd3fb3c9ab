#include "sampler/file.h"

#include "sampler/layout.h"
#include "sampler/line.h"
#include "sampler/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { ORDERLY_NUMBERS = 64, MOST_NAMES_TRIED = 1024, MOST_INTERRUPTIONS = 8 };

struct contents {
    const void *header;
    const char *image;
    size_t used_bytes;
    size_t file_bytes;
};

static int open_path(const char *path, int flags) {
    return (int)HS_SYSCALL(openat, AT_FDCWD, path, flags | O_RDWR | O_CLOEXEC | O_NOCTTY, 0600);
}

static int write_at(int descriptor, const char *data, size_t bytes, size_t offset) {
    for (size_t done = 0; done < bytes;) {
        long wrote = HS_SYSCALL(pwrite64, descriptor, data + done, bytes - done, offset + done);
        if (wrote <= 0) return wrote ? (int)wrote : -EIO;
        done += (size_t)wrote;
    }
    return 0;
}

int hs_file_extend(int descriptor, size_t from_bytes, size_t to_bytes) {
    struct rlimit limit = {0};
    long result = HS_SYSCALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (result < 0) return (int)result;
    if (to_bytes > limit.rlim_cur) return -EFBIG;
    result = -EINTR; // a debugger or a stop interrupts it, though signals are blocked
    for (int tries = 0; result == -EINTR && tries < MOST_INTERRUPTIONS; tries++)
        result = HS_SYSCALL(fallocate, descriptor, 0, from_bytes, to_bytes - from_bytes);
    if (result != -EOPNOTSUPP && result != -ENOSYS) return (int)result;
    static char zeros[HS_PAGE_BYTES];
    for (result = 0; !result && from_bytes < to_bytes; from_bytes += sizeof zeros)
        result = write_at(descriptor, zeros, sizeof zeros, from_bytes);
    return (int)result;
}

static int fill(struct hs_file *file, int descriptor, const struct contents *contents) {
    struct stat status = {0};
    int result = hs_stat_descriptor(descriptor, &status);
    if (!result) result = hs_file_extend(descriptor, 0, contents->file_bytes);
    if (!result)
        result = write_at(descriptor, contents->image + HS_HEADER_BYTES,
                          contents->used_bytes - HS_HEADER_BYTES, HS_HEADER_BYTES);
    if (!result) result = write_at(descriptor, contents->header, HS_HEADER_BYTES, 0);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return result;
}

// "a.heap", "a.1.heap", "a.2.heap"... Among very many namesakes it jumps to the pid, so that a
// newcomer need not try them all.
static bool choose_name(struct hs_file *file, const char *wanted, unsigned attempt) {
    const char *suffix = strrchr(wanted, '.');
    if (!suffix || strcmp(suffix, ".heap") != 0) suffix = wanted + strlen(wanted);
    struct hs_line name = HS_LINE(file->path);
    hs_line_add_bytes(&name, wanted, (size_t)(suffix - wanted));
    if (attempt) {
        hs_line_add(&name, ".");
        hs_line_add_number(
            &name, attempt + (attempt < ORDERLY_NUMBERS ? 0 : (uint32_t)HS_SYSCALL(getpid)));
    }
    hs_line_add(&name, suffix);
    return !name.cut;
}

// Takes the first free name: for the unnamed file behind `source` if given, else for a new one.
static int claim_name(struct hs_file *file, const char *wanted, const char *source) {
    int result = -EEXIST;
    for (unsigned attempt = 0; result == -EEXIST && attempt < MOST_NAMES_TRIED; attempt++) {
        if (!choose_name(file, wanted, attempt)) return -ENAMETOOLONG;
        result = source ? (int)HS_SYSCALL(linkat, AT_FDCWD, source, AT_FDCWD, file->path,
                                          AT_SYMLINK_FOLLOW)
                        : open_path(file->path, O_CREAT | O_EXCL);
    }
    return result;
}

// The file gets its name only once it is whole, so a kill never leaves an empty profile.
static int create_whole(struct hs_file *file, const char *wanted, const struct contents *contents) {
    const char *slash = strrchr(wanted, '/');
    struct hs_line directory = HS_LINE(file->path);
    hs_line_add_bytes(&directory, wanted, slash ? (size_t)(slash - wanted) + 1 : 0);
    hs_line_add(&directory, ".");
    int unnamed = open_path(file->path, O_TMPFILE);
    if (unnamed < 0) return unnamed;
    char source[48];
    struct hs_line link = HS_LINE(source);
    hs_line_add(&link, "/proc/thread-self/fd/");
    hs_line_add_number(&link, (uint64_t)unnamed);
    int result = fill(file, unnamed, contents);
    if (!result) result = claim_name(file, wanted, source);
    HS_SYSCALL(close, unnamed);
    if (result) return result;
    // Mapped through its name, it shows under that name in /proc/PID/maps.
    result = hs_file_reopen(file);
    if (result < 0) HS_SYSCALL(unlinkat, AT_FDCWD, file->path, 0);
    return result;
}

static int create_then_fill(struct hs_file *file, const char *wanted,
                            const struct contents *contents) {
    int descriptor = claim_name(file, wanted, NULL);
    if (descriptor < 0) return descriptor;
    int result = fill(file, descriptor, contents);
    if (!result) return descriptor;
    HS_SYSCALL(unlinkat, AT_FDCWD, file->path, 0);
    HS_SYSCALL(close, descriptor);
    return result;
}

int hs_file_create(struct hs_file *file, const char *wanted, const void *header, const char *image,
                   size_t used_bytes, size_t file_bytes) {
    const struct contents contents = {header, image, used_bytes, file_bytes};
    int descriptor = create_whole(file, wanted, &contents);
    file->had_proc = descriptor >= 0;
    return descriptor >= 0 ? descriptor : create_then_fill(file, wanted, &contents);
}

enum hs_whereabouts hs_file_trace(struct hs_file *file, const void *mapped_page) {
    static const char deleted[] = " (deleted)";
    static struct hs_file moved;
    char link[80];
    struct hs_line line = HS_LINE(link);
    // Not /proc/self, which shows no mappings once the main thread has ended.
    char thread[48] = {0};
    long bytes = HS_SYSCALL(readlinkat, AT_FDCWD, "/proc/thread-self", thread, sizeof thread - 1);
    if (bytes > 0) {
        hs_line_add(&line, "/proc");
        hs_line_add(&line, strrchr(thread, '/') ? strrchr(thread, '/') : "/self");
        hs_line_add(&line, "/map_files/");
        hs_line_add_hex(&line, (uintptr_t)mapped_page);
        hs_line_add(&line, "-");
        hs_line_add_hex(&line, (uintptr_t)mapped_page + HS_PAGE_BYTES);
        moved = *file;
        bytes = HS_SYSCALL(readlinkat, AT_FDCWD, link, moved.path, sizeof moved.path - 1);
    }
    // A /proc that has gone away speaks of chroot, and the same path there is another place.
    if (bytes <= 0) return file->had_proc ? HS_FILE_OUT_OF_REACH : HS_FILE_DELETED;
    moved.path[bytes] = '\0';
    if ((size_t)bytes >= strlen(deleted) &&
        strcmp(moved.path + bytes - strlen(deleted), deleted) == 0)
        return HS_FILE_DELETED;
    int descriptor = hs_file_reopen(&moved);
    if (descriptor < 0) return HS_FILE_OUT_OF_REACH;
    HS_SYSCALL(close, descriptor);
    *file = moved;
    return HS_FILE_RENAMED;
}

int hs_file_reopen(const struct hs_file *file) {
    int descriptor = open_path(file->path, O_NONBLOCK);
    if (descriptor < 0) return descriptor;
    struct stat status = {0};
    int result = hs_stat_descriptor(descriptor, &status);
    if (!result && status.st_dev == file->device && status.st_ino == file->inode) return descriptor;
    HS_SYSCALL(close, descriptor);
    return result ? result : -ENOENT;
}
