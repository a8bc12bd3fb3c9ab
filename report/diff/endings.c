#include "report/diff/endings.h"

#include "report/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define LESS_WORK 0.9 // of the bytes that a process usually allocates
#define ROUNDING 1e-9

enum { NAME_COLUMNS = 40 };

// Endings, besides an exit status.
#define ABRUPT (UINT64_C(1) << 32)
#define UNKNOWN (ABRUPT + 1)
#define ANY (ABRUPT + 2)

// Like processes with one ending, in the mean run of each side.
struct group {
    double processes[SIDES];
    double bytes[SIDES];
};

struct census {
    struct string_pool names;
    VECTOR(unsigned) sides_of_name; // a bit for each side
    struct index index;
    struct group *groups;
};

static uint64_t ending_of(const struct process *process) {
    if (has_exited(process)) return (uint32_t)process->header.end_status;
    return process->running || process->caught_running || is_detached(process) ? UNKNOWN : ABRUPT;
}

static void add_name(struct census *census, const char *name, enum side side) {
    uint32_t number = string_number(&census->names, name);
    while (number >= census->sides_of_name.count) PUSH(census->sides_of_name, 0);
    census->sides_of_name.items[number] |= 1u << side;
}

static struct group *group_of(struct census *census, const struct model *model,
                              const struct process *process, uint64_t ending) {
    uint32_t name = string_number(&census->names, process_name(model, process)), number;
    bool is_shared = name < census->sides_of_name.count &&
                     census->sides_of_name.items[name] == (1u << BEFORE | 1u << AFTER);
    uint64_t kind = (uint64_t)(process->header.flags & HS_FLAG_FORKED) << 32;
    INDEX_ADD(&census->index, &number, kind | (is_shared ? name : NONE), ending);
    return &census->groups[number];
}

static void count_side(struct census *census, const struct model *model, const struct runs *runs,
                       enum side side) {
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (process->header.end == HS_END_EXEC) continue;
        for (int all = 0; all < 2; all++) {
            struct group *group = group_of(census, model, process, all ? ANY : ending_of(process));
            group->processes[side] += run_weight(runs, i);
            group->bytes[side] += run_weight(runs, i) * (double)process->header.allocated_bytes;
        }
    }
}

// Where only some ended so before, as in a pool that is torn down, their number varies by chance.
// More of them then matter only if they did less than the usual work.
static bool is_new_failure(struct census *census, const struct model *model,
                           const struct process *process) {
    uint64_t ending = ending_of(process);
    if (process->header.end == HS_END_EXEC || ending == 0 || ending == UNKNOWN) return false;
    const struct group *same = group_of(census, model, process, ending);
    const struct group *all = group_of(census, model, process, ANY);
    double before = same->processes[BEFORE], after = same->processes[AFTER];
    if (ending == ABRUPT) before += group_of(census, model, process, UNKNOWN)->processes[BEFORE];
    if (before == 0) return true;
    return after > before + ROUNDING &&
           after / all->processes[AFTER] > before / all->processes[BEFORE] + ROUNDING &&
           same->bytes[AFTER] / after < LESS_WORK * all->bytes[BEFORE] / all->processes[BEFORE];
}

static char *describe(const struct model *model, const struct process *process) {
    char *name = text_fitted(process_name(model, process), NAME_COLUMNS);
    char *text = text_format("%s with pid %" PRIu32 " ", name, process->header.pid);
    if (has_exited(process))
        text_append(&text, "exited with %" PRId32, process->header.end_status);
    else
        text_append(&text, "ended abruptly");
    text_append(&text, ", unlike such processes before");
    free(name);
    return text;
}

char *describe_new_failure(const struct model models[SIDES], const struct runs runs[SIDES]) {
    // A process brings at most three groups: its own ending, any, and the unknown.
    size_t most_groups = 3 * (models[BEFORE].processes.count + models[AFTER].processes.count);
    struct census census = {.groups = zeroed(most_groups, sizeof *census.groups)};
    for (enum side side = 0; side < SIDES; side++)
        for (size_t i = 0; i < models[side].processes.count; i++)
            add_name(&census, process_name(&models[side], &models[side].processes.items[i]), side);
    for (enum side side = 0; side < SIDES; side++)
        count_side(&census, &models[side], &runs[side], side);
    const struct model *model = &models[AFTER];
    char *text = NULL;
    for (size_t i = 0; !text && i < model->processes.count; i++)
        if (is_new_failure(&census, model, &model->processes.items[i]))
            text = describe(model, &model->processes.items[i]);
    string_pool_free(&census.names);
    free(census.sides_of_name.items);
    index_free(&census.index);
    free(census.groups);
    return text;
}
