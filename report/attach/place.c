#include "report/attach/place.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/process/detached.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

enum rank { RANK_MEMORY, RANK_DISK, RANK_CRAMPED, RANK_ABSENT };

// A container's /dev/shm is small, and the process may need what is left of it.
static enum rank rank_of(const char *root, const char *directory, uint64_t bytes) {
    char *path = text_format("%s%s", root, directory);
    struct statfs system;
    bool exists = statfs(path, &system) == 0;
    free(path);
    if (!exists) return RANK_ABSENT;
    if (system.f_blocks && system.f_bavail * (uint64_t)system.f_bsize < bytes) return RANK_CRAMPED;
    return system.f_type == TMPFS_MAGIC ? RANK_MEMORY : RANK_DISK;
}

// The pattern as the process would name it, or NULL if it cannot.
static const char *as_seen_from(const char *root, struct named_output output) {
    if (starts_with(output.pattern, root) && output.pattern[strlen(root)] == '/')
        return output.pattern + strlen(root);
    char *ours = realpath(output.directory, NULL);
    char *inside = text_format("%s%s", root, ours ? ours : "");
    bool is_shared = ours && is_same_file(ours, inside);
    free(inside);
    free(ours);
    return is_shared ? output.pattern : NULL;
}

place_list places_for(uint32_t pid, struct named_output output, uint64_t bytes) {
    struct phrase root = say("/proc/%" PRIu32 "/root", pid);
    place_list places = {0};
    const char *named = output.pattern ? as_seen_from(root.text, output) : NULL;
    if (named) PUSH(places, text_copy(named));
    for (enum rank rank = 0; rank <= RANK_ABSENT; rank++)
        for (const char *const *directory = attach_directories; *directory; directory++)
            if (rank_of(root.text, *directory, bytes) == rank) PUSH(places, text_copy(*directory));
    return places;
}

void place_list_free(place_list *places) {
    for (size_t i = 0; i < places->count; i++) free(places->items[i]);
    free((void *)places->items);
}
