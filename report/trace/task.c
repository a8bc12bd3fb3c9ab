#include "report/trace/task.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "sampler/proc/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum { MOST_LISTINGS = 100 };
enum { PF_IO_WORKER = 0x10, PF_USER_WORKER = 0x4000, PF_KTHREAD = 0x200000 };

static bool read_entry(uint32_t tid, const char *name, char *text, size_t capacity) {
    return hs_proc_read(say("/proc/%u/task/%u/%s", tid, tid, name).text, text, capacity) > 0;
}

static const char *after_label(const char *text, const char *label) {
    for (const char *at = text; (at = strstr(at, label)); at++)
        if (at == text || at[-1] == '\n') return at + strlen(label);
    return "";
}

uint64_t labelled_number(const char *text, const char *label, unsigned base) {
    const char *value = after_label(text, label);
    return hs_take_number(&value, base);
}

// "TID (NAME) STATE PARENT GROUP SESSION TERMINAL FOREGROUND FLAGS"
static void read_stat(const char *text, struct task_status *status) {
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close) return;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(close - open - 1), open + 1);
    status->has_ended = close[2] == 'Z' || close[2] == 'X';
    status->is_awake = close[2] == 'R' || close[2] == 't';
    status->is_job_stopped = close[2] == 'T';
    status->is_unstoppable = close[2] == 'D';
    const char *flags = hs_skip_fields(close, 7);
    status->is_kernels = hs_take_number(&flags, 10) & (PF_IO_WORKER | PF_USER_WORKER | PF_KTHREAD);
}

struct task_status task_status_of(uint32_t tid) {
    struct task_status status = {.has_ended = true};
    char text[1 << 15];
    if (read_entry(tid, "stat", text, sizeof text)) read_stat(text, &status);
    if (!read_entry(tid, "status", text, sizeof text)) status.has_ended = true;
    status.pid = (uint32_t)labelled_number(text, "Tgid:", 10);
    status.threads = (uint32_t)labelled_number(text, "Threads:", 10);
    status.tracer = (uint32_t)labelled_number(text, "TracerPid:", 10);
    status.capabilities = labelled_number(text, "CapEff:", 16);
    status.pinned_bytes = labelled_number(text, "VmPin:", 10) << 10;
    status.data_bytes = labelled_number(text, "VmData:", 10) << 10;
    status.has_seccomp = !starts_with(after_label(text, "Seccomp:"), "\t0");
    status.has_shadow_stack = starts_with(after_label(text, "x86_Thread_features:"), "\tshstk");
    const char *uids = after_label(text, "Uid:");
    for (size_t i = 0; i < COUNT_OF(status.uids); i++)
        status.uids[i] = (uint32_t)hs_take_number(&uids, 10);
    return status;
}

pid_list tasks_of(uint32_t pid) {
    pid_list tids = {0};
    DIR *tasks = opendir(say("/proc/%u/task", pid).text);
    for (struct dirent *entry; tasks && (entry = readdir(tasks));)
        if (entry->d_name[0] != '.') PUSH(tids, (uint32_t)strtoul(entry->d_name, NULL, 10));
    if (tasks) closedir(tasks);
    return tids;
}

// Threads may end faster than they are listed, and an exec changes a thread's id.
uint32_t living_task_of(uint32_t pid) {
    uint32_t living = 0;
    for (int tries = 0; !living && tries < MOST_LISTINGS; tries++) {
        bool is_alone = task_status_of(pid).threads <= 1;
        pid_list tids = tasks_of(pid);
        for (size_t i = 0; i < tids.count && !living; i++)
            if (!task_status_of(tids.items[i]).has_ended) living = tids.items[i];
        free(tids.items);
        if (is_alone) break;
    }
    return living;
}

// Before Linux 5.15 a local socket's name does not tell its kind.
static bool is_stream_socket(const char *path) {
    char protocol[32] = {0};
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

bool task_call_moves_all(uint32_t tid, long number, const uint64_t arguments[static 4]) {
    bool receives = number == SYS_recvfrom;
    if (number != SYS_write && number != SYS_writev && number != SYS_sendto &&
        number != SYS_sendmsg && !receives)
        return false;
    struct phrase path = say("/proc/%u/fd/%u", tid, (unsigned)arguments[0]);
    char info[256];
    struct stat file;
    if (stat(path.text, &file) || S_ISREG(file.st_mode) || S_ISBLK(file.st_mode) ||
        !read_entry(tid, say("fdinfo/%u", (unsigned)arguments[0]).text, info, sizeof info) ||
        labelled_number(info, "flags:", 8) & O_NONBLOCK)
        return false;
    if (receives)
        return (arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               is_stream_socket(path.text);
    return !(S_ISFIFO(file.st_mode) && number == SYS_write && arguments[2] <= PIPE_BUF);
}

// "NUMBER DESCRIPTOR BUFFER COUNT ...", or "running"
bool task_is_amid_write(uint32_t tid) {
    char text[256], *rest;
    if (!read_entry(tid, "syscall", text, sizeof text) || text[0] == 'r') return false;
    long number = strtol(text, &rest, 10);
    uint64_t arguments[4];
    for (size_t i = 0; i < COUNT_OF(arguments); i++) arguments[i] = strtoull(rest, &rest, 16);
    return task_call_moves_all(tid, number, arguments) && number != SYS_recvfrom;
}

bool task_forks_elsewhere(uint32_t tid) {
    return !is_same_file(say("/proc/%u/ns/pid", tid).text,
                         say("/proc/%u/ns/pid_for_children", tid).text);
}
