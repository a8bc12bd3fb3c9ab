#include "report/load/running.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/load/selection.h"

struct search {
    struct running *found;
    size_t profiles;
    bool is_running;
    bool has_left_file;
};

static bool count_profile(const struct profile_file *file, void *data) {
    struct search *search = data;
    if (search->profiles++) return true;
    *search->found = (struct running){text_copy(file->path), file->live_pid};
    search->is_running = file->running;
    search->has_left_file = file->profile.header.notices & HS_NOTICE_LEFT_FILE;
    return true;
}

static bool is_one_running(const struct search *search, const char *target) {
    if (search->profiles > 1)
        return complain("%s holds %zu profiles. Name one process, by its pid.", target,
                        search->profiles);
    if (search->has_left_file)
        return complain("%s is out of reach: the library left the file when its disk was nearly "
                        "full. Make room, and a process that still runs returns to it.",
                        target);
    return search->is_running ||
           complain("%s is not a running process. To read what it left, use `heapsieve report`.",
                    target);
}

bool running_find(const char *target, struct running *found) {
    *found = (struct running){0};
    struct targets targets = {0};
    struct omissions omissions = {0};
    struct search search = {.found = found};
    bool is_found = targets_add(&targets, target) &&
                    select_profiles(&targets, count_profile, &search, &omissions) &&
                    is_one_running(&search, target);
    if (is_found) omissions_print(&omissions);
    omissions_free(&omissions);
    targets_free(&targets);
    return is_found;
}
