#include "report/base/replace.h"

#include "report/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_LINKS = 40, MOST_NUMBERED_NAMES = 10000 };

static char *beside(const char *path, const char *name) {
    return text_format("%.*s%s", (int)(file_name(path) - path), path, name);
}

static bool is_in_proc(const char *path) {
    char *directory = beside(path, ".");
    struct statfs system;
    bool is_in = statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    free(directory);
    return is_in;
}

// The name that links lead to, which need not exist. NULL if they go round, or if one is like
// /dev/stdout, and stands for an open file rather than for a name.
static char *final_name(const char *path) {
    char *name = text_copy(path), link[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t bytes = readlink(name, link, sizeof link - 1);
        if (bytes < 0) return name;
        if (is_in_proc(name)) break;
        link[bytes] = '\0';
        char *next = link[0] == '/' ? text_copy(link) : beside(name, link);
        free(name);
        name = next;
    }
    free(name);
    return NULL;
}

static int write_all(int descriptor, const char *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes + done, count - done));
        if (written <= 0) return written ? errno : EIO;
        done += (size_t)written;
    }
    return 0;
}

static int close_after(int descriptor, int error) {
    return close(descriptor) == 0 || error ? error : errno;
}

// Only root can give a file away. If even the group cannot be kept, ours gets none of its rights.
static void inherit_access(int descriptor, const struct stat *old) {
    bool has_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                     fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

static int write_and_rename(const char *path, const char *bytes, size_t count, mode_t mode) {
    struct stat old;
    bool exists = lstat(path, &old) == 0 && S_ISREG(old.st_mode);
    char *draft = NULL;
    int descriptor = -1, error = EEXIST;
    for (unsigned number = 0; error == EEXIST; number++) {
        free(draft);
        draft = beside(path, ".heapsieve-");
        text_append(&draft, "%d-%u", getpid(), number);
        descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : mode);
        error = descriptor < 0 ? errno : 0;
    }
    if (!error) {
        if (exists) inherit_access(descriptor, &old);
        error = close_after(descriptor, write_all(descriptor, bytes, count));
        if (!error && rename(draft, path) != 0) error = errno;
        if (error) unlink(draft);
    }
    free(draft);
    return error;
}

// What lies past the old end goes first, or else the last byte, which meets any limit on the size.
static int overwrite(const char *path, const char *bytes, size_t count) {
    struct stat old;
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) return errno;
    if (fstat(descriptor, &old) != 0) return close_after(descriptor, errno);
    size_t head = count > (size_t)old.st_size ? (size_t)old.st_size : count - (count > 0);
    lseek(descriptor, (off_t)head, SEEK_SET);
    int error = write_all(descriptor, bytes + head, count - head);
    lseek(descriptor, 0, SEEK_SET);
    if (!error) error = write_all(descriptor, bytes, head);
    if (ftruncate(descriptor, error ? old.st_size : (off_t)count) != 0 && !error) error = errno;
    return close_after(descriptor, error);
}

// Signals wait, so that none leaves a draft, which might pass for a profile, or half of a file.
static int write_regular(const char *path, const char *bytes, size_t count, mode_t mode,
                         bool in_place) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &all, &before);
    sighandler_t on_file_limit = signal(SIGXFSZ, SIG_IGN);
    int error =
        in_place ? overwrite(path, bytes, count) : write_and_rename(path, bytes, count, mode);
    signal(SIGXFSZ, on_file_limit);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

int file_supplant(const char *path, const char *bytes, size_t count, mode_t mode) {
    return write_regular(path, bytes, count, mode, false);
}

int file_create(const char *stem, const char *suffix, char **path) {
    *path = NULL;
    for (int number = 0;; number++) {
        free(*path);
        *path = number ? text_format("%s.%d%s", stem, number, suffix)
                       : text_format("%s%s", stem, suffix);
        int descriptor = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor >= 0 || errno != EEXIST || number == MOST_NUMBERED_NAMES) return descriptor;
    }
}

static int file_replace(const char *path, const char *bytes, size_t count, mode_t mode) {
    char *name = final_name(path);
    int error = name ? file_supplant(name, bytes, count, mode) : EBUSY;
    free(name);
    return error;
}

// Whether a new file would lack its other names, its owner or its access list.
static bool is_irreplaceable(const char *path, const struct stat *old) {
    return old->st_nlink > 1 || (old->st_uid != geteuid() && geteuid() != 0) ||
           getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

static int write_stream(int descriptor, const char *bytes, size_t count) {
    return descriptor < 0 ? errno : close_after(descriptor, write_all(descriptor, bytes, count));
}

static bool is_standard_output(const char *path, const struct stat *status) {
    struct stat out;
    char *name = final_name(path);
    bool is_open_file = !name;
    free(name);
    return is_open_file && fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == status->st_dev &&
           out.st_ino == status->st_ino;
}

int file_write(const char *path, const char *bytes, size_t count, mode_t mode) {
    struct stat old;
    if (stat(path, &old) != 0)
        return errno == ENOENT ? file_replace(path, bytes, count, mode) : errno;
    if (is_standard_output(path, &old)) return write_stream(dup(STDOUT_FILENO), bytes, count);
    if (!S_ISREG(old.st_mode)) return write_stream(open(path, O_WRONLY | O_CLOEXEC), bytes, count);
    if (!is_irreplaceable(path, &old) || access(path, W_OK) != 0) {
        int error = file_replace(path, bytes, count, mode);
        // EBUSY is for an open file, or one that is mounted on its own.
        if (error != EACCES && error != EPERM && error != EROFS && error != EBUSY) return error;
    }
    return write_regular(path, bytes, count, mode, true);
}
