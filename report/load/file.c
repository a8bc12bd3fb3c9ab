#include "report/load/file.h"

#include "report/base/error.h"
#include "report/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static char *system_problem(void) {
    return text_format("cannot be read: %s", strerror(errno));
}

// Returns how many bytes there were, or -1.
static ssize_t read_fully(int descriptor, char *into, size_t bytes) {
    size_t done = 0;
    while (done < bytes) {
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, into + done, bytes - done));
        if (got < 0) return -1;
        if (got == 0) break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

// The header comes first, so every record that it counts was whole before we read it. The buffer
// grows with what arrives, whatever length the header claims.
static char *read_profile(int descriptor, struct profile_file *file) {
    struct hs_header header;
    size_t capacity = 0, bytes = 0, wanted = sizeof header;
    do {
        size_t step = wanted - bytes < bytes + 65536 ? wanted - bytes : bytes + 65536;
        file->bytes = with_room(file->bytes, bytes + step, &capacity, 1);
        ssize_t got = read_fully(descriptor, file->bytes + bytes, step);
        if (got < 0) return system_problem();
        bytes += (size_t)got;
        if ((size_t)got < step) break;
        char *problem = profile_parse_header(file->bytes, SIZE_MAX, &header);
        if (problem) return problem;
        wanted = header.used_bytes;
    } while (bytes < wanted);
    return profile_parse(file->bytes, bytes, &file->profile);
}

static bool is_locked(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return locked;
}

// On overlayfs the device and inode in /proc are not those that stat gives, so compare paths.
static bool is_mapped(const char *path, uint32_t pid) {
    char *absolute = realpath(path, NULL);
    if (!absolute) return false;
    char *maps_path = text_format("/proc/%" PRIu32 "/maps", pid);
    char *ending = text_format(" %s\n", absolute), *line = NULL;
    FILE *maps = fopen(maps_path, "re");
    bool mapped = false;
    for (size_t capacity = 0; maps && !mapped && getline(&line, &capacity, maps) > 0;)
        mapped = ends_with(line, ending);
    if (maps) fclose(maps);
    free(line);
    free(ending);
    free(maps_path);
    free(absolute);
    return mapped;
}

bool profile_file_is_running(const char *path, const struct hs_header *header) {
    return header->end == HS_END_NONE && (is_locked(path) || is_mapped(path, header->pid));
}

bool profile_file_peek(const char *path, struct hs_header *header) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    bool whole = read_fully(descriptor, (char *)header, sizeof *header) == sizeof *header;
    close(descriptor);
    return whole && memcmp(header->magic, HS_MAGIC, HS_MAGIC_BYTES) == 0;
}

bool profile_file_open(const char *path, struct profile_file *file) {
    *file = (struct profile_file){.path = path};
    // Asked first: a process that exits while we read must not look as if it had been killed.
    struct hs_header before;
    struct stat status;
    bool was_running = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                       profile_file_peek(path, &before) && profile_file_is_running(path, &before);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char *problem = descriptor < 0 ? system_problem() : read_profile(descriptor, file);
    if (descriptor >= 0) close(descriptor);
    file->running = was_running && file->profile.header.end == HS_END_NONE;
    if (!problem) return true;
    complain("%s %s", path, problem);
    free(problem);
    profile_file_close(file);
    return false;
}

void profile_file_close(struct profile_file *file) {
    profile_free(&file->profile);
    free(file->bytes);
}
