#include "report/load/file.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/parse/peak.h"
#include "report/process/liveness.h"
#include "report/process/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void forget_profile(struct profile_file *file) {
    profile_free(&file->profile);
    free(file->image.items);
    file->profile = (struct profile){0};
    file->image = (byte_list){0};
}

static char *read_profile(struct profile_file *file) {
    forget_profile(file);
    char *problem = unpack_profile(file->in, &file->image);
    if (!problem) problem = profile_parse(file->image.items, file->image.count, &file->profile);
    if (!problem) correct_peak(&file->profile);
    file->running &= file->profile.header.end == HS_END_NONE && !is_snapshot(&file->profile.header);
    return problem;
}

char *profile_file_try(const char *path, struct profile_file *file) {
    *file = (struct profile_file){.path = path, .owner = geteuid()};
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        // Asked first: a process that exits while we read must not look as if it had been killed.
        struct hs_header before;
        file->running = profile_file_peek(path, &before) && profile_is_running(path, &before);
        file->owner = status.st_uid;
    }
    file->in = fopen(path, "re");
    if (!file->in) return text_format("cannot be read: %s", strerror(errno));
    // A buffer would take in the first records along with the header, perhaps ahead of it.
    setvbuf(file->in, NULL, _IONBF, 0);
    return read_profile(file);
}

bool profile_file_open(const char *path, struct profile_file *file) {
    char *problem = profile_file_try(path, file);
    if (!problem) return true;
    complain("%s %s", path, problem);
    free(problem);
    profile_file_close(file);
    return false;
}

void profile_file_measure(struct profile_file *file) {
    struct hs_header *header = &file->profile.header;
    if (!file->running) return;
    file->writer = file->live_pid ? file->live_pid : profile_writer(file->path, header);
    uint64_t bytes = file->writer ? proc_anonymous_bytes(file->writer) : 0;
    if (header->peak_anonymous_bytes < bytes) header->peak_anonymous_bytes = bytes;
}

bool profile_file_next(struct profile_file *file, char **problem) {
    bool has_more = is_snapshot(&file->profile.header) && ungetc(getc(file->in), file->in) != EOF;
    *problem = has_more ? read_profile(file) : NULL;
    return has_more && !*problem;
}

void profile_file_close(struct profile_file *file) {
    forget_profile(file);
    if (file->in) fclose(file->in);
}
