#include "report/process/remote.h"

#include "report/base/error.h"
#include "report/process/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool remote_open(struct remote *remote, const char *path) {
    remote->descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (remote->descriptor < 0)
        return complain("%s cannot be written: %s. Try again as the process's user, or with sudo.",
                        path, strerror(errno));
    // The library may hold an flock, which this kind of lock does not meet.
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = HS_HEADER_BYTES};
    remote->header =
        TEMP_FAILURE_RETRY(fcntl(remote->descriptor, F_OFD_SETLKW, &lock)) == 0
            ? mmap(NULL, HS_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, remote->descriptor, 0)
            : MAP_FAILED;
    if (remote->header != MAP_FAILED) return true;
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
