#include "sampler/proc/self.h"

#include "sampler/os/lock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>

// The kernel makes up only as much of a file as is asked for.
enum { READ_BYTES = 1024 };

static struct hs_lock lock; // of the buffer for lines

static long open_to_read(const char *path) {
    return HS_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

long hs_proc_read(const char *path, char *text, size_t capacity) {
    long descriptor = open_to_read(path);
    long bytes = descriptor < 0 ? descriptor : HS_SYSCALL(read, descriptor, text, capacity - 1);
    if (descriptor >= 0) HS_SYSCALL(close, descriptor);
    text[bytes > 0 ? bytes : 0] = '\0';
    return bytes;
}

uint64_t hs_take_number(const char **text, unsigned base) {
    *text += strspn(*text, " \t");
    uint64_t number = 0;
    for (;; ++*text) {
        char c = **text;
        unsigned digit = c >= '0' && c <= '9' ? (unsigned)(c - '0') : (unsigned)(c - 'a' + 10);
        if (digit >= base || (c > '9' && c < 'a')) return number;
        number = number * base + digit;
    }
}

// Returns whether the visitor stopped at some line. A line that is too long comes in pieces.
static bool find_line(const char *path, bool is_wanted(const char *line, void *data), void *data) {
    static char text[2 * HS_PAGE_BYTES];
    if (!hs_try_lock(&lock)) return false;
    long descriptor = open_to_read(path), bytes;
    bool is_found = false;
    for (size_t kept = 0; descriptor >= 0 && !is_found &&
                          (bytes = HS_SYSCALL(read, descriptor, text + kept, READ_BYTES)) > 0;) {
        char *line = text, *end = text + kept + bytes, *stop;
        for (; !is_found && (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = '\0';
            is_found = is_wanted(line, data);
        }
        kept = (size_t)(end - line) % (sizeof text - READ_BYTES);
        memmove(text, line, kept);
    }
    if (descriptor >= 0) HS_SYSCALL(close, descriptor);
    hs_unlock(&lock);
    return is_found;
}

static bool take_field(const char *line, const char *name, uint32_t *value) {
    if (strncmp(line, name, strlen(name)) != 0) return false;
    line += strlen(name);
    *value = (uint32_t)hs_take_number(&line, 10);
    return true;
}

struct status {
    uint32_t parent_pid;
    uint32_t seccomp_mode;
};

static bool read_status(const char *line, void *data) {
    struct status *status = data;
    take_field(line, "PPid:", &status->parent_pid);
    return take_field(line, "Seccomp:", &status->seccomp_mode);
}

// prctl would tell of a filter too, but the filter may kill for it.
uint32_t hs_proc_open(void) {
    struct status status = {0};
    if (!find_line("/proc/thread-self/status", read_status, &status) || status.seccomp_mode)
        hs_seccomp_set_inherited();
    long parent_pid = HS_SYSCALL(getppid);
    return parent_pid < 0 ? status.parent_pid : (uint32_t)parent_pid;
}

bool hs_proc_thread_name(char name[HS_THREAD_NAME_BYTES]) {
    memset(name, 0, HS_THREAD_NAME_BYTES);
    if (HS_SYSCALL(prctl, PR_GET_NAME, name) == 0) return true;
    char line[HS_THREAD_NAME_BYTES + 1];
    long bytes = hs_proc_read("/proc/thread-self/comm", line, sizeof line);
    if (bytes > 0)
        memcpy(name, line, (size_t)bytes - 1);
    else if (!HS_MAY_CALL(prctl, PR_GET_NAME, name))
        hs_sandbox_lose(HS_SANDBOX_NAMES);
    return bytes > 0;
}

// As in "12 (a name) D 1 ...".
bool hs_proc_is_interruptible(uint32_t tid) {
    char path[48], text[64];
    struct hs_line line = HS_LINE(path);
    hs_line_add(&line, "/proc/self/task/");
    hs_line_add_number(&line, tid);
    hs_line_add(&line, "/stat");
    const char *end = hs_proc_read(path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    return end && end[1] && end[2] != 'D';
}

void hs_proc_after_fork(void) {
    hs_lock_reset(&lock);
}

static const char *skip_fields(const char *text, int count) {
    while (count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

struct mapped_path {
    uintptr_t address;
    struct hs_line *path;
};

// As in "7f00-7f80 rw-p 00000000 fe:00 1234   /name".
static bool read_mapping(const char *line, void *data) {
    const struct mapped_path *wanted = data;
    const char *name = skip_fields(line, 5), newline[] = "\\012";
    uintptr_t start = hs_take_number(&line, 16);
    line += *line == '-';
    if (wanted->address < start || wanted->address >= hs_take_number(&line, 16) || *name != '/')
        return false;
    for (const char *at; (at = strstr(name, newline)); name = at + strlen(newline)) {
        hs_line_add_bytes(wanted->path, name, (size_t)(at - name));
        hs_line_add(wanted->path, "\n");
    }
    hs_line_add(wanted->path, name);
    return true;
}

// An emulator makes up the mappings of /proc/self alone, which shows none once the main thread has
// ended.
bool hs_proc_mapped_path(uintptr_t address, struct hs_line *path) {
    struct mapped_path wanted = {address, path};
    return find_line("/proc/self/maps", read_mapping, &wanted) ||
           find_line("/proc/thread-self/maps", read_mapping, &wanted);
}

// As in "36 35 0:30 / /run rw shared:1 - tmpfs none rw".
static bool is_tmpfs_mount(const char *line, void *device) {
    line = skip_fields(line, 2);
    uint64_t major_number = hs_take_number(&line, 10);
    line += *line == ':';
    return major_number == major(*(uint64_t *)device) &&
           hs_take_number(&line, 10) == minor(*(uint64_t *)device) && strstr(line, " - tmpfs ");
}

bool hs_proc_is_disk(uint64_t device) {
    return !find_line("/proc/thread-self/mountinfo", is_tmpfs_mount, &device);
}
