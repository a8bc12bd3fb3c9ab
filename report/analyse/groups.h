// Sums a view by function, line, module or thread. A stack is flat in the group of the frame that
// is to blame for it, and cumulative in every group that it passes through, once in each.
#ifndef HEAPSIEVE_REPORT_ANALYSE_GROUPS_H
#define HEAPSIEVE_REPORT_ANALYSE_GROUPS_H

#include "report/analyse/rank.h"
#include "report/analyse/wrappers.h"

enum grouping { GROUP_FUNCTION, GROUP_LINE, GROUP_MODULE, GROUP_THREAD };

struct group {
    const char *name; // a function's short name, a module's path or a thread's name; or NULL
    uint32_t frame;   // one of its frames, or NONE for a thread and for sites with no stack
    struct sums flat;
    struct sums cumulative;
    uint32_t last_site; // that was added to `cumulative`
};

struct groups {
    VECTOR(struct group) list;
    struct string_pool names;
};

// Wrappers, and the code that starts a program or a thread, are left out unless `with_wrappers`.
struct groups groups_find(const struct wrappers *wrappers, enum view view, enum grouping grouping,
                          bool with_wrappers);

// Heaviest first. The other figure breaks ties.
ranking rank_groups(const struct model *model, const struct groups *groups, enum view view,
                    bool by_cumulative);

// For each frame, a number that those of one GROUP_FUNCTION share. The caller frees it.
uint32_t *number_functions(const struct model *model);

void groups_free(struct groups *groups);

#endif
