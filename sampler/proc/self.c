#include "sampler/proc/self.h"

#include "sampler/os/lock.h"
#include "sampler/os/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>

static struct hs_lock lock; // of the buffer for lines

// Returns whether the visitor stopped at some line.
static bool find_line(const char *path, hs_line_visitor *visit, void *data) {
    static char text[HS_LINES_BYTES];
    if (!hs_try_lock(&lock)) return false;
    bool is_found = hs_proc_lines(AT_FDCWD, path, text, 1024, visit, data) > 0;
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

static int read_status(const char *line, void *data) {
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

static int read_peak_resident(const char *line, void *kibibytes) {
    return take_field(line, "VmHWM:", kibibytes);
}

uint64_t hs_proc_peak_resident_bytes(void) {
    uint32_t kibibytes = 0;
    find_line("/proc/thread-self/status", read_peak_resident, &kibibytes);
    return (uint64_t)kibibytes << 10;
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

// The start is the twentieth field after the name, in ticks since the boot.
uint64_t hs_proc_age_ns(void) {
    char text[512];
    const char *at =
        hs_proc_read("/proc/self/stat", text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    if (!at) return 0;
    at = hs_skip_fields(at, 20);
    uint64_t start_ns = hs_take_number(&at, 10) * (HS_SECOND_NS / hs_auxiliary(AT_CLKTCK)),
             now_ns = hs_clock_ns(CLOCK_BOOTTIME);
    return now_ns > start_ns ? now_ns - start_ns : 0;
}

void hs_proc_after_fork(void) {
    hs_lock_reset(&lock);
}

struct mapped_path {
    uintptr_t address;
    struct hs_line *path;
};

// As in "7f00-7f80 rw-p 00000000 fe:00 1234   /name".
static int read_mapping(const char *line, void *data) {
    const struct mapped_path *wanted = data;
    const char *name = hs_skip_fields(line, 5), newline[] = "\\012";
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
static int is_tmpfs_mount(const char *line, void *device) {
    line = hs_skip_fields(line, 2);
    uint64_t major_number = hs_take_number(&line, 10);
    line += *line == ':';
    return major_number == major(*(uint64_t *)device) &&
           hs_take_number(&line, 10) == minor(*(uint64_t *)device) && strstr(line, " - tmpfs ");
}

bool hs_proc_is_disk(uint64_t device) {
    return !find_line("/proc/thread-self/mountinfo", is_tmpfs_mount, &device);
}
