#include "report/process/liveness.h"

#include "report/base/clock.h"
#include "report/process/left_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum answer { ANSWER_UNKNOWN, ANSWER_HELD, ANSWER_FREE };

// NFS and SMB refuse a lease for reasons of their own, and overlayfs grants one whatever is mapped.
static bool has_true_leases(int descriptor) {
    static const uint32_t types[] = {0x01021994 /* tmpfs */,
                                     0x858458f6 /* ramfs */,
                                     0xef53 /* ext2 to ext4 */,
                                     0x58465342 /* XFS */,
                                     0x9123683e /* Btrfs */,
                                     0xf2f52010 /* F2FS */,
                                     0x2fc12fc1 /* ZFS */};
    struct statfs system;
    if (fstatfs(descriptor, &system) != 0) return false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)system.f_type == types[i]) return true;
    return false;
}

// Returns zero or an error number. A lease is given back at once, since a writer's open waits for
// it. That open would also send us SIGIO, which kills, so we ask for a signal that does nothing.
static int try_lease(int descriptor) {
    if (fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0)
        return errno;
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return 0;
}

// Readers never refuse one another a lease. `control` does, but opens only a running profile.
static enum answer ask_lease(int descriptor) {
    if (!has_true_leases(descriptor)) return ANSWER_UNKNOWN;
    int error = try_lease(descriptor);
    struct stat status;
    if (error == EACCES && geteuid() == 0 && fstat(descriptor, &status) == 0) {
        setfsuid(status.st_uid); // root in a container lacks CAP_LEASE, which the owner needs not
        error = try_lease(descriptor);
        setfsuid(0);
    }
    return !error ? ANSWER_FREE : error == EAGAIN ? ANSWER_HELD : ANSWER_UNKNOWN;
}

static enum answer ask_file(const char *path, bool is_left) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return ANSWER_UNKNOWN;
    bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    enum answer answer = is_locked ? ANSWER_HELD : is_left ? ANSWER_UNKNOWN : ask_lease(descriptor);
    close(descriptor);
    return answer;
}

// On overlayfs the device and inode in /proc are not those that stat gives, so follow the paths.
static bool leads_to(const struct shared_file *file, const char *path) {
    return is_same_file(file->link, path) ||
           is_same_file(access(file->inside, F_OK) == 0 ? file->inside : file->name, path);
}

static bool is_writer(uint32_t pid, const char *path, const struct hs_header *header) {
    struct proc_maps maps;
    if (proc_own_pid(pid) != header->pid || !proc_maps_read(pid, &maps)) return false;
    bool found = false;
    for (size_t i = 0; !found && i < maps.files.count; i++)
        found = leads_to(&maps.files.items[i], path);
    if (!found && header->notices & HS_NOTICE_LEFT_FILE) {
        char *left = left_file_of(&maps, header->pid);
        found = left && is_same_file(left, path);
        free(left);
    }
    proc_maps_free(&maps);
    return found;
}

static void list_processes(struct writer_search *search) {
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (!pid) continue;
        PUSH(search->pids, pid);
        PUSH(search->own_pids, proc_own_pid(pid));
    }
    if (processes) closedir(processes);
}

uint32_t profile_writer_among(struct writer_search *search, const char *path,
                              const struct hs_header *header) {
    if (is_writer(header->pid, path, header)) return header->pid;
    if (!search->pids.count) list_processes(search);
    for (size_t i = 0; i < search->pids.count; i++) {
        uint32_t pid = search->pids.items[i];
        if (search->own_pids.items[i] == header->pid && pid != header->pid &&
            is_writer(pid, path, header))
            return pid;
    }
    return 0;
}

void writer_search_free(struct writer_search *search) {
    free(search->pids.items);
    free(search->own_pids.items);
}

uint32_t profile_writer(const char *path, const struct hs_header *header) {
    struct writer_search search = {0};
    uint32_t pid = profile_writer_among(&search, path, header);
    writer_search_free(&search);
    return pid;
}

bool profile_is_held(const char *path, const struct hs_header *header) {
    if (is_snapshot(header)) return false;
    enum answer answer = ask_file(path, header->notices & HS_NOTICE_LEFT_FILE);
    return answer == ANSWER_UNKNOWN ? profile_writer(path, header) != 0 : answer == ANSWER_HELD;
}

bool profile_is_running(const char *path, const struct hs_header *header) {
    return header->end == HS_END_NONE && !(header->flags & HS_FLAG_COPY) &&
           profile_is_held(path, header);
}

uint64_t running_now_ns(const struct hs_header *header) {
    uint64_t clock_ns = clock_now_ns(CLOCK_MONOTONIC);
    uint64_t started_ns = header->started_monotonic_ns, updated_ns = header->updated_ns;
    return clock_ns > started_ns + updated_ns ? clock_ns - started_ns : updated_ns;
}
