#include "report/symbolize/search.h"

#include "report/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

// From Linux 5.6, whose headers the builder may lack. The number is the same on both processors.
enum { OPENAT2_CALL = 437, OPENAT2_RESOLVE_IN_ROOT = 0x10 };

struct openat2_request {
    uint64_t flags;
    uint64_t mode;
    uint64_t resolve;
};

void search_process(struct search *search, uint32_t pid) {
    search->process[0] = '\0';
    if (pid) snprintf(search->process, sizeof search->process, "/proc/%" PRIu32, pid);
}

// A name for the file that an absolute link under `root` cannot lead astray, if the kernel can
// make one. The name is good until `handle` is closed.
static char *resolve(const char *root, const char *path, int flags, int *handle) {
    *handle = -1;
    if (!*root) return text_copy(path);
    int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct openat2_request how = {.flags = O_PATH | O_CLOEXEC, .resolve = OPENAT2_RESOLVE_IN_ROOT};
    if (directory >= 0 && !flags)
        *handle = (int)syscall(OPENAT2_CALL, directory, path, &how, sizeof how);
    if (directory >= 0) close(directory);
    return *handle >= 0 ? text_format("/proc/self/fd/%d", *handle)
                        : text_format("%s/%s", root, path);
}

int open_regular(const char *root, const char *path, int flags, struct stat *status) {
    int handle, descriptor = -1;
    char *name = resolve(root, path, flags, &handle);
    if (stat(name, status) == 0 && S_ISREG(status->st_mode))
        descriptor = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (handle >= 0) close(handle);
    free(name);
    if (descriptor < 0 || (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode)))
        return descriptor;
    close(descriptor);
    return -1;
}
