#include "report/process/remote.h"

#include "report/base/error.h"
#include "report/base/words.h"
#include "report/process/liveness.h"
#include "report/process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Merely opening a device may do something.
static int open_if_regular(const char *path) {
    int found = open(path, O_PATH | O_CLOEXEC);
    if (found < 0) return -1;
    struct stat status;
    bool is_fit =
        fstat(found, &status) == 0 && S_ISREG(status.st_mode) && status.st_size >= HS_HEADER_BYTES;
    int descriptor = is_fit ? open(say("/proc/self/fd/%d", found).text, O_RDWR | O_CLOEXEC) : -1;
    int error = is_fit ? errno : EINVAL;
    close(found);
    errno = error;
    return descriptor;
}

// The kernel's lists of mappings name a file alike for both processes, as stat need not.
static bool is_mapped_by(uint32_t pid, const void *mapping) {
    struct proc_maps ours = {0}, theirs = {0};
    bool is_read = proc_maps_read((uint32_t)getpid(), &ours) && proc_maps_read(pid, &theirs);
    bool found = false;
    for (size_t i = 0; is_read && i < ours.files.count; i++)
        for (size_t j = 0; j < theirs.files.count; j++) {
            const struct shared_file *our = &ours.files.items[i], *their = &theirs.files.items[j];
            found |= our->start == (uintptr_t)mapping && our->device == their->device &&
                     our->inode == their->inode;
        }
    proc_maps_free(&ours);
    proc_maps_free(&theirs);
    return found;
}

// The process may have put a link in the place of its profile since we looked.
static bool check_identity(struct remote *remote, const char *path, uint32_t pid) {
    remote->outer_pid = proc_outer_pid(pid, remote->header->pid);
    if (memcmp(remote->header->magic, HS_MAGIC, HS_MAGIC_BYTES) == 0 &&
        (!pid || is_mapped_by(pid, remote->header)))
        return true;
    remote_close(remote);
    return complain("%s is no longer the profile that the process writes to", path);
}

bool remote_open(struct remote *remote, const char *path, uint32_t pid) {
    remote->descriptor = open_if_regular(path);
    if (remote->descriptor < 0)
        return complain("%s cannot be written: %s. Try again as the process's user, or with sudo.",
                        path, strerror(errno));
    // The library may hold an flock, which this kind of lock does not meet.
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = HS_HEADER_BYTES};
    remote->header =
        TEMP_FAILURE_RETRY(fcntl(remote->descriptor, F_OFD_SETLKW, &lock)) == 0
            ? mmap(NULL, HS_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, remote->descriptor, 0)
            : MAP_FAILED;
    if (remote->header != MAP_FAILED) return check_identity(remote, path, pid);
    complain("%s cannot be locked and mapped: %s", path, strerror(errno));
    close(remote->descriptor);
    return false;
}

void remote_close(struct remote *remote) {
    munmap(remote->header, HS_HEADER_BYTES);
    close(remote->descriptor);
}

bool remote_mark(struct remote *remote, const char *name, struct hs_epoch_end *end) {
    struct hs_header *header = remote->header;
    uint32_t posted = header->marks_posted;
    // Pairs with hs_timeline_take_marks, as the store below does.
    if (posted - __atomic_load_n(&header->marks_taken, __ATOMIC_ACQUIRE) >= HS_PENDING_MARKS)
        return complain("process %" PRIu32 " has been idle for the last %d marks, and there is no "
                        "room for more. Try again once it has allocated.",
                        header->pid, HS_PENDING_MARKS);
    *end = (struct hs_epoch_end){.ns = running_now_ns(header),
                                 .allocated_bytes = header->allocated_bytes,
                                 .live_bytes = header->live_bytes,
                                 .live_variance = header->live_variance};
    memcpy(end->name, name, strnlen(name, sizeof end->name - 1));
    header->marks[posted % HS_PENDING_MARKS] = *end;
    __atomic_store_n(&header->marks_posted, posted + 1, __ATOMIC_RELEASE);
    return true;
}
