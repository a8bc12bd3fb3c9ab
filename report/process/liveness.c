#include "report/process/liveness.h"

#include "report/base/clock.h"
#include "report/process/left_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { STARTING_NS = SECOND_NS / 10 };

enum answer { ANSWER_UNKNOWN, ANSWER_HELD, ANSWER_FREE };

// NFS and SMB refuse a lease for reasons of their own, and overlayfs grants one whatever is mapped.
static bool has_true_leases(const struct statfs *system) {
    static const uint32_t types[] = {0x01021994 /* tmpfs */,
                                     0x858458f6 /* ramfs */,
                                     0xef53 /* ext2 to ext4 */,
                                     0x58465342 /* XFS */,
                                     0x9123683e /* Btrfs */,
                                     0xf2f52010 /* F2FS */,
                                     0x2fc12fc1 /* ZFS */};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)system->f_type == types[i]) return true;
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
    struct statfs system;
    if (fstatfs(descriptor, &system) != 0 || !has_true_leases(&system)) return ANSWER_UNKNOWN;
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

// A new file is neither open nor mapped for a moment, which is long if its process is stopped just
// then. One that we cannot see would write the file anew.
static bool may_be_starting(const char *path, const struct hs_header *header) {
    struct stat status;
    if (stat(path, &status) != 0 ||
        clock_now_ns(CLOCK_REALTIME) - ns_of_time(status.st_mtim) < STARTING_NS)
        return true;
    struct proc_maps maps;
    if (!proc_maps_read(header->pid, &maps)) return false;
    bool has_library = maps.has_library || maps.has_attach_library, has_profile = false;
    for (size_t i = 0; i < maps.files.count; i++)
        has_profile |= maps.files.items[i].bytes == (uint64_t)getpagesize(); // as a header's is
    proc_maps_free(&maps);
    return has_library && !has_profile &&
           proc_started_unix_ns(header->pid) <= header->started_unix_ns;
}

// Whether we would have found the writer, if there were one. The first pid namespace of every
// machine has the same number, so a file system that machines may share does not count.
static bool is_in_sight(const char *path, const struct hs_header *header) {
    struct stat ours;
    struct statfs system;
    if (statfs(path, &system) != 0 || stat("/proc/self/ns/pid", &ours) != 0 ||
        ours.st_ino != header->pid_namespace ||
        !(system.f_type == OVERLAYFS_SUPER_MAGIC || has_true_leases(&system)))
        return false;
    struct proc_maps maps;
    if (!proc_maps_read(header->pid, &maps))
        return kill((pid_t)header->pid, 0) != 0 && errno == ESRCH;
    bool is_zombie = !maps.has_mappings;
    proc_maps_free(&maps);
    return is_zombie || proc_started_unix_ns(header->pid) > header->started_unix_ns;
}

enum liveness profile_liveness(const char *path, const struct hs_header *header) {
    if (is_snapshot(header) || header->flags & HS_FLAG_COPY) return LIVENESS_GONE;
    enum answer answer = ask_file(path, header->notices & HS_NOTICE_LEFT_FILE);
    bool has_end = header->end != HS_END_NONE;
    if (answer == ANSWER_HELD || (answer == ANSWER_UNKNOWN && is_writer(header->pid, path, header)))
        return LIVENESS_HELD;
    if (answer == ANSWER_FREE || is_in_sight(path, header))
        return !has_end && may_be_starting(path, header) ? LIVENESS_UNKNOWN : LIVENESS_GONE;
    if (has_end) return LIVENESS_ENDED;
    return profile_writer(path, header) ? LIVENESS_HELD : LIVENESS_UNKNOWN;
}

uint64_t running_now_ns(const struct hs_header *header) {
    uint64_t clock_ns = clock_now_ns(CLOCK_MONOTONIC);
    uint64_t started_ns = header->started_monotonic_ns, updated_ns = header->updated_ns;
    return clock_ns > started_ns + updated_ns ? clock_ns - started_ns : updated_ns;
}
