// heapsieve control: changes how a running process is sampled, or closes an epoch in it.
#include "sampler/format/control.h"

#include "report/base/error.h"
#include "report/base/memory.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/load/running.h"
#include "report/model/labels.h"
#include "report/process/remote.h"
#include "sampler/format/options.h"

#include <stdlib.h>
#include <string.h>

#define ACTIONS "start, stop, interval SIZE or mark NAME"

static void print_state(const struct remote *remote) {
    const struct hs_header *header = remote->header;
    uint64_t setting = header->interval_setting;
    printf("pid %s: sampling is %s, interval %s\n", say_pids(header->pid, remote->outer_pid).text,
           header->is_stopped ? "off" : "on",
           setting == HS_INTERVAL_AUTO    ? "auto"
           : setting == HS_INTERVAL_EXACT ? "exact"
                                          : say_bytes((double)setting).text);
}

static bool set_stopped(struct remote *remote, bool is_stopped) {
    __atomic_store_n(&remote->header->is_stopped, is_stopped,
                     __ATOMIC_RELEASE); // pairs with read_policy
    print_state(remote);
    return true;
}

static bool start(struct remote *remote, const char *unused) {
    (void)unused;
    return set_stopped(remote, false);
}

static bool stop(struct remote *remote, const char *unused) {
    (void)unused;
    return set_stopped(remote, true);
}

static bool set_interval(struct remote *remote, const char *value) {
    const struct hs_option *option = hs_option_find("INTERVAL", strlen("INTERVAL"));
    struct hs_settings settings = {0};
    if (!hs_option_set(option, value, &settings))
        return complain("interval %s is not %s. Try %s.", value, option->expected, option->example);
    hs_change_interval(remote->header, settings.interval);
    print_state(remote);
    return true;
}

static bool mark(struct remote *remote, const char *name) {
    if (strlen(name) >= HS_EPOCH_NAME_BYTES)
        return complain("the name %s is too long. A mark's name has at most %d bytes.", name,
                        HS_EPOCH_NAME_BYTES - 1);
    struct hs_epoch_end end;
    if (!remote_mark(remote, name, &end)) return false;
    printf("pid %s: closed the epoch at %s\n",
           say_pids(remote->header->pid, remote->outer_pid).text, say_duration(end.ns).text);
    return true;
}

static const struct action {
    const char *name;
    const char *operand; // as an example, or NULL if it takes none
    bool (*apply)(struct remote *remote, const char *operand);
} actions[] = {
    {"start", NULL, start},
    {"stop", NULL, stop},
    {"interval", "64K", set_interval},
    {"mark", "warm-up", mark},
};

struct request {
    bool wants_descendants;
};

static const struct flag flags[] = {CHILDREN_FLAG(struct request, wants_descendants)};

static const struct usage usage = {
    "[FLAG...] PID start|stop|interval SIZE|mark NAME",
    "Changes a running process. `start` and `stop` turn sampling on and off; frees are seen either "
    "way. `interval` takes auto, exact or a size such as 64K. `mark` gives a name to the time "
    "since "
    "the previous mark, an epoch, for `stats` and `report --epoch`.",
    flags, COUNT_OF(flags), true};

static const struct action *find_action(char **words, int count) {
    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++) {
        if (strcmp(words[0], action->name) != 0) continue;
        if (action->operand ? count == 2 && *words[1] : count == 1) return action;
        if (action->operand)
            complain("%s takes one value, as in: heapsieve control PID %s %s", action->name,
                     action->name, action->operand);
        else
            complain("%s takes no value", action->name);
        return NULL;
    }
    complain("%s is not an action. After the pid, give " ACTIONS ".", words[0]);
    return NULL;
}

static bool apply_to(const struct running *running, const struct action *action,
                     const char *operand) {
    struct remote remote;
    if (!remote_open(&remote, running->path, running->pid)) return false;
    bool done = action->apply(&remote, operand);
    remote_close(&remote);
    return done;
}

// One process that cannot be changed does not spare the others.
static bool control(const struct request *request, char **words, int count) {
    if (count < 2) return complain("control needs a pid, and then " ACTIONS);
    const struct action *action = find_action(words + 1, count - 1);
    if (!action) return false;
    running_list found;
    struct omissions omissions;
    bool is_found = running_find(words[0], request->wants_descendants, &found, &omissions);
    bool done = is_found;
    for (size_t i = 0; is_found && i < found.count; i++)
        done &= apply_to(&found.items[i], action, words[2]);
    if (is_found) omissions_print(&omissions);
    omissions_free(&omissions);
    running_list_free(&found);
    return done;
}

// Flags end at the pid, since a mark's name may begin with a dash. But --children may also follow
// the pid or a whole action. Returns the number of words that are left.
static int take_late_flag(struct request *request, char **words, int count) {
    for (int i = 1; i < count; i++) {
        bool is_name = i == 2 && strcmp(words[1], "mark") == 0;
        if (is_name || strcmp(words[i], "--children") != 0) continue;
        request->wants_descendants = true;
        memmove((void *)(words + i), (void *)(words + i + 1), (size_t)(count - i) * sizeof *words);
        return count - 1;
    }
    return count;
}

int command_control(int argc, char **argv) {
    struct request request = {0};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (!first) return status;
    int count = take_late_flag(&request, argv + first, argc - first);
    return control(&request, argv + first, count) ? STATUS_OK : status;
}
