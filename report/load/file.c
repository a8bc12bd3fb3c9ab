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

bool profile_file_is_held(const char *path, const struct hs_header *header) {
    return !is_snapshot(header) && (is_locked(path) || is_mapped(path, header->pid));
}

bool profile_file_is_running(const char *path, const struct hs_header *header) {
    return header->end == HS_END_NONE && profile_file_is_held(path, header);
}

bool profile_file_peek(const char *path, struct hs_header *header) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    bool whole = TEMP_FAILURE_RETRY(read(descriptor, header, sizeof *header)) == sizeof *header;
    close(descriptor);
    return whole && (memcmp(header->magic, HS_MAGIC, HS_MAGIC_BYTES) == 0 || is_snapshot(header));
}

static void forget_profile(struct profile_file *file) {
    profile_free(&file->profile);
    free(file->image.items);
    file->profile = (struct profile){0};
    file->image = (byte_list){0};
}

static bool read_profile(struct profile_file *file) {
    forget_profile(file);
    char *problem = unpack_profile(file->in, &file->image);
    if (!problem) problem = profile_parse(file->image.items, file->image.count, &file->profile);
    file->running &= file->profile.header.end == HS_END_NONE && !is_snapshot(&file->profile.header);
    if (!problem) return true;
    complain("%s %s", file->path, problem);
    free(problem);
    return false;
}

bool profile_file_open(const char *path, struct profile_file *file) {
    *file = (struct profile_file){.path = path, .owner = geteuid()};
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        // Asked first: a process that exits while we read must not look as if it had been killed.
        struct hs_header before;
        file->running = profile_file_peek(path, &before) && profile_file_is_running(path, &before);
        file->owner = status.st_uid;
    }
    file->in = fopen(path, "re");
    if (!file->in) return complain("%s cannot be read: %s", path, strerror(errno));
    // A buffer would take in the first records along with the header, perhaps ahead of it.
    setvbuf(file->in, NULL, _IONBF, 0);
    if (read_profile(file)) return true;
    profile_file_close(file);
    return false;
}

void profile_file_close(struct profile_file *file) {
    forget_profile(file);
    fclose(file->in);
}

bool profile_file_each(struct profile_file *file, profile_visitor *visit, void *data) {
    bool sound = visit(file, data);
    while (sound && is_snapshot(&file->profile.header) && ungetc(getc(file->in), file->in) != EOF)
        sound = read_profile(file) && visit(file, data);
    profile_file_close(file);
    return sound;
}
