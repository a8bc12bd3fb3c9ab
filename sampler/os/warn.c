#include "sampler/os/warn.h"

#include "sampler/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_WARNINGS = 16 };

static struct {
    bool is_open;
    bool may_block; // a pipe or a terminal
    uint64_t device;
    uint64_t inode;
} original;

void hs_warn_open(void) {
    struct stat status = {0};
    original.is_open = hs_stat_descriptor(STDERR_FILENO, &status) == 0;
    original.may_block = S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode);
    original.device = status.st_dev;
    original.inode = status.st_ino;
}

bool hs_stderr_is_original(void) {
    struct stat status = {0};
    return original.is_open && hs_stat_descriptor(STDERR_FILENO, &status) == 0 &&
           status.st_dev == original.device && status.st_ino == original.inode;
}

struct hs_line hs_warning(void) {
    static char text[1024];
    struct hs_line line = hs_line_in(text, sizeof text);
    hs_line_add(&line, "heapsieve: ");
    return line;
}

// A failed write leaves SIGPIPE or SIGXFSZ pending. It is ours to take unless it was there before.
static void write_without_signal(long descriptor, const char *text, size_t bytes) {
    const struct timespec at_once = {0};
    uint64_t signals = hs_block_signals(), pending = 0;
    if (signals == UINT64_MAX) return;
    HS_SYSCALL(rt_sigpending, &pending, sizeof pending);
    long result = HS_SYSCALL(write, descriptor, text, bytes);
    uint64_t raised = UINT64_C(1) << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
    if ((result == -EPIPE || result == -EFBIG) && !(pending & raised))
        HS_SYSCALL(rt_sigtimedwait, &raised, NULL, &at_once, sizeof raised);
    hs_restore_signals(signals);
}

// Returns a descriptor that will not block, or a negative number. It does not ask with poll, which
// fails once the host has set its limit on descriptors to zero.
static long open_stderr(void) {
    struct timespec at_once = {0};
    unsigned long writable = 1UL << STDERR_FILENO;
    long ready = HS_SYSCALL(pselect6, STDERR_FILENO + 1, NULL, &writable, NULL, &at_once, NULL);
    if (ready != HS_REFUSED) return ready == 1 ? STDERR_FILENO : -EAGAIN;
    if (!original.may_block) return STDERR_FILENO;
    return HS_SYSCALL(openat, AT_FDCWD, "/proc/thread-self/fd/2",
                      O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void hs_warn(struct hs_line *line) {
    static unsigned warnings;
    if (++warnings > MOST_WARNINGS || !hs_stderr_is_original()) return;
    long descriptor = open_stderr();
    if (descriptor < 0) return;
    for (size_t i = 0; i < line->bytes; i++)
        if ((unsigned char)line->text[i] < ' ' || line->text[i] == '\x7f') line->text[i] = '?';
    line->text[line->bytes] = '\n';
    write_without_signal(descriptor, line->text, line->bytes + 1);
    if (descriptor != STDERR_FILENO) HS_SYSCALL(close, descriptor);
}

// strerror may allocate, to translate.
static const char *reason_of(int error) {
    switch (error) {
    case ENOENT: return "no such file or directory";
    case ENOTDIR: return "not a directory";
    case EPERM:
    case EACCES: return "permission denied";
    case EROFS: return "read-only file system";
    case EDQUOT:
    case ENOSPC: return "no space left on device";
    case EFBIG: return "file size limit reached";
    case ENFILE:
    case EMFILE: return "too many open files";
    case ENOMEM: return "out of memory";
    case ENOSYS: return "the sandbox forbids it";
    case ENAMETOOLONG: return "name too long";
    default: return NULL;
    }
}

void hs_warn_of_loss(const char *verb, const char *path, int error, const char *outcome) {
    static bool has_warned;
    if (__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) return;
    struct hs_line line = hs_warning();
    HS_LINE_ADD(&line, "cannot ", verb, " the profile", path ? " " : "", path ? path : "", " (");
    hs_line_add(&line, reason_of(error) ? reason_of(error) : "error ");
    if (!reason_of(error)) hs_line_add_number(&line, (uint64_t)error);
    HS_LINE_ADD(&line, "); ", outcome);
    hs_warn(&line);
}

void hs_warn_of_full_disk(const char *path) {
    static bool has_warned;
    if (__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) return;
    struct hs_line line = hs_warning();
    HS_LINE_ADD(&line, "the disk of the profile ", path,
                " is nearly full; recording goes on in memory, and the file is out of date "
                "until there is room. Keep the profile on tmpfs.");
    hs_warn(&line);
}
