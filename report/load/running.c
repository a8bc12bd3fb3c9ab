#include "report/load/running.h"

#include "report/base/error.h"
#include "report/base/text.h"

#include <stdlib.h>

struct search {
    running_list *found;
    size_t profiles;
    bool is_detached; // the latest of them
};

static bool take_profile(const struct profile_file *file, void *data) {
    struct search *search = data;
    search->profiles++;
    if (file->profile.header.notices & HS_NOTICE_LEFT_FILE)
        return complain("%s is out of reach: the library left the file when its disk was nearly "
                        "full. Make room, and a process that still runs returns to it.",
                        file->path);
    search->is_detached = file->profile.header.end == HS_END_DETACHED;
    if (file->running)
        PUSH(*search->found, (struct running){text_copy(file->path), file->live_pid});
    return true;
}

static bool is_usable(const struct search *search, const char *target, bool wants_descendants) {
    if (search->profiles > 1 && !wants_descendants)
        return complain("%s holds %zu profiles. Name one process, by its pid, or add --children.",
                        target, search->profiles);
    if (!search->found->count && search->is_detached)
        return complain("%s was detached. To read what it left, use `heapsieve report`; to go on, "
                        "`heapsieve attach`.",
                        target);
    return search->found->count ||
           complain("%s is not a running process. To read what it left, use `heapsieve report`.",
                    target);
}

bool running_find(const char *target, bool wants_descendants, running_list *found,
                  struct omissions *omissions) {
    *omissions = (struct omissions){0};
    *found = (running_list){0};
    struct targets targets = {.wants_descendants = wants_descendants};
    struct search search = {.found = found};
    bool is_found = targets_add(&targets, target) &&
                    select_profiles(&targets, take_profile, &search, omissions) &&
                    is_usable(&search, target, wants_descendants);
    targets_free(&targets);
    return is_found;
}

void running_list_free(running_list *list) {
    for (size_t i = 0; i < list->count; i++) free(list->items[i].path);
    free(list->items);
}
