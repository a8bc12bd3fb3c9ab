#include "sampler/record/file.h"

#include "sampler/format/layout.h"
#include "sampler/os/system.h"
#include "sampler/proc/self.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum { ORDERLY_NUMBERS = 64, MOST_NAMES_TRIED = 1024, MOST_INTERRUPTIONS = 8 };

// A sixteenth of a disk is to stay free, within these bounds. A fast disk fills by less between two
// checks.
enum { LEAST_FREE_BYTES = 16 << 20, MOST_FREE_BYTES = 256 << 20 };

struct contents {
    const void *header;
    const char *image;
    size_t used_bytes;
    size_t file_bytes;
};

static int latest_descriptor = -1; // most likely closed, or the host's by now

static int open_path(const char *path, int flags) {
    int descriptor = (int)HS_SYSCALL(openat, AT_FDCWD, path,
                                     flags | O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
    if (descriptor >= 0) HS_STORE(latest_descriptor, descriptor, RELAXED);
    return descriptor;
}

static int append(int descriptor, const char *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        long wrote = HS_SYSCALL(write, descriptor, data + done, bytes - done);
        if (wrote <= 0) return wrote ? (int)wrote : -EIO;
        done += (size_t)wrote;
    }
    return 0;
}

static int check_size_limit(size_t bytes) {
    struct rlimit limit = {0};
    int result = (int)HS_SYSCALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return result ? result : bytes > limit.rlim_cur ? -EFBIG : 0;
}

static int append_zeros(int descriptor, size_t from_bytes, size_t to_bytes) {
    long result = -EINTR; // a debugger or a stop interrupts it, though signals are blocked
    for (int tries = 0; result == -EINTR && tries < MOST_INTERRUPTIONS; tries++)
        result = HS_SYSCALL(fallocate, descriptor, 0, 0, to_bytes);
    if (result != -EOPNOTSUPP && result != -ENOSYS) return (int)result;
    static char zeros[8 * HS_PAGE_BYTES];
    for (result = 0; !result && from_bytes < to_bytes; from_bytes += sizeof zeros)
        result = append(descriptor, zeros, HS_MIN(to_bytes - from_bytes, sizeof zeros));
    return (int)result;
}

int hs_file_extend(int descriptor, size_t bytes) {
    struct stat status = {0};
    int result = hs_stat_descriptor(descriptor, &status);
    if (result || (size_t)status.st_size >= bytes) return result;
    result = check_size_limit(bytes);
    return result ? result : append_zeros(descriptor, (size_t)status.st_size, bytes);
}

static int fill(struct hs_file *file, int descriptor, const struct contents *contents) {
    struct stat status = {0};
    int result = hs_stat_descriptor(descriptor, &status);
    if (!result) result = check_size_limit(contents->file_bytes);
    if (!result) result = append(descriptor, contents->header, HS_HEADER_BYTES);
    if (!result)
        result = append(descriptor, contents->image + HS_HEADER_BYTES,
                        contents->used_bytes - HS_HEADER_BYTES);
    if (!result) result = append_zeros(descriptor, contents->used_bytes, contents->file_bytes);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return result;
}

// "a.heap", "a.1.heap", "a.2.heap"... Among very many namesakes it jumps to the pid, so that a
// newcomer need not try them all, and goes on from there for the same process's next profile.
static bool choose_name(struct hs_file *file, const char *wanted, unsigned attempt) {
    static unsigned jumps;
    const char *suffix = strrchr(wanted, '.');
    if (!suffix || strcmp(suffix, ".heap") != 0) suffix = wanted + strlen(wanted);
    struct hs_line name = HS_LINE(file->path);
    hs_line_add_bytes(&name, wanted, (size_t)(suffix - wanted));
    if (attempt) {
        hs_line_add(&name, ".");
        hs_line_add_number(&name, attempt < ORDERLY_NUMBERS ? attempt
                                                            : ORDERLY_NUMBERS + hs_pid() + jumps++);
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
    int descriptor = HS_MAY_CALL(linkat, AT_FDCWD, wanted, AT_FDCWD, wanted, AT_SYMLINK_FOLLOW)
                         ? create_whole(file, wanted, &contents)
                         : HS_REFUSED;
    char letter[2];
    file->had_proc = descriptor >= 0 || hs_proc_read("/proc/self/statm", letter, sizeof letter) > 0;
    return descriptor >= 0 ? descriptor : create_then_fill(file, wanted, &contents);
}

enum hs_file_location hs_file_locate(struct hs_file *file, const void *mapped) {
    static const char deleted[] = " (deleted)";
    static struct hs_file moved;
    moved = *file;
    struct hs_line path = HS_LINE(moved.path);
    // A /proc that has gone away speaks of chroot, and the same path there is another place.
    if (!hs_proc_mapped_path((uintptr_t)mapped, &path)) {
        long error = hs_proc_read("/proc/self/statm", path.text, path.capacity);
        return file->had_proc && error != -EMFILE && error != -ENFILE ? HS_FILE_OUT_OF_REACH
                                                                      : HS_FILE_DELETED;
    }
    if (path.bytes >= strlen(deleted) &&
        strcmp(path.text + path.bytes - strlen(deleted), deleted) == 0)
        return HS_FILE_DELETED;
    if (hs_file_check(&moved)) return HS_FILE_OUT_OF_REACH;
    *file = moved;
    return HS_FILE_RENAMED;
}

static int compare(const struct hs_file *file, int result, const struct stat *status) {
    if (result) return result;
    return status->st_dev == file->device && status->st_ino == file->inode ? 0 : -ENOENT;
}

int hs_file_check(const struct hs_file *file) {
    struct stat status = {0};
    return compare(file, (int)HS_SYSCALL(newfstatat, AT_FDCWD, file->path, &status, 0), &status);
}

int hs_file_delete(const struct hs_file *file) {
    int result = hs_file_check(file);
    return result ? result : (int)HS_SYSCALL(unlinkat, AT_FDCWD, file->path, 0);
}

int hs_file_reopen(const struct hs_file *file) {
    int descriptor = open_path(file->path, O_NONBLOCK);
    // The command takes a lease for a moment, to see whether the file is mapped.
    if (descriptor == -EWOULDBLOCK) descriptor = open_path(file->path, 0);
    if (descriptor < 0) return descriptor;
    struct stat status = {0};
    int result = compare(file, hs_stat_descriptor(descriptor, &status), &status);
    if (result) HS_SYSCALL(close, descriptor);
    return result ? result : descriptor;
}

// The host may have the same file open to read it, but hardly as we do.
void hs_file_after_fork(const struct hs_file *file) {
    int descriptor = __atomic_exchange_n(&latest_descriptor, -1, __ATOMIC_RELAXED);
    long flags = descriptor < 0 ? -EBADF : HS_SYSCALL(fcntl, descriptor, F_GETFL);
    struct stat status = {0};
    if (flags >= 0 && (flags & (O_ACCMODE | O_APPEND)) == (O_RDWR | O_APPEND) &&
        !compare(file, hs_stat_descriptor(descriptor, &status), &status))
        HS_SYSCALL(close, descriptor);
}

// XFS shares blocks with a copy of the file, and an overlay may lie on anything.
enum hs_medium hs_file_medium(int descriptor) {
    struct statfs system = {0};
    if (HS_SYSCALL(fstatfs, descriptor, &system) != 0) return HS_MEDIUM_UNKNOWN;
    switch (system.f_type) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC: return HS_MEDIUM_MEMORY;
    case EXT4_SUPER_MAGIC: return HS_MEDIUM_IN_PLACE;
    default: return HS_MEDIUM_COPYING;
    }
}

enum hs_space hs_file_space(const struct hs_file *file, size_t bytes) {
    struct statfs system = {0};
    if (HS_SYSCALL(statfs, file->path, &system) != 0 || !system.f_blocks) return HS_SPACE_UNKNOWN;
    uint64_t block_bytes = (uint64_t)system.f_frsize, free_bytes = system.f_bavail * block_bytes,
             wanted_bytes = system.f_blocks * block_bytes / 16;
    wanted_bytes = bytes + HS_MIN(HS_MAX(wanted_bytes, LEAST_FREE_BYTES), MOST_FREE_BYTES);
    if (free_bytes < wanted_bytes) return HS_SPACE_SCARCE;
    return free_bytes < 2 * wanted_bytes ? HS_SPACE_ENOUGH : HS_SPACE_AMPLE;
}
