#include "report/process/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_PAGEMAP_READS = 500000 };

int open_regions(struct hs_regions *regions, uint32_t pid, const char *profile_path) {
    *regions = (struct hs_regions){.pagemap = -1};
    struct stat status = {.st_ino = (ino_t)-1};
    if (profile_path && stat(profile_path, &status) != 0) return errno;
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRIu32, pid);
    const struct hs_regions_request request = {open(path, O_PATH | O_CLOEXEC), status.st_ino,
                                               SIZE_MAX, MOST_PAGEMAP_READS};
    if (request.directory < 0) return errno;
    int error = -hs_regions_open(regions, &request);
    close(request.directory);
    return error;
}
