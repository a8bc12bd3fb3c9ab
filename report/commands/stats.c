// heapsieve stats: a process's memory over time, and by epoch, thread, size and lifetime.
#include "report/render/stats.h"

#include "report/base/error.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/output.h"
#include "report/model/merge.h"
#include "report/process/pid.h"
#include "report/process/proc.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct format stats_formats[] = {
    {"text", {".txt"}, false, render_stats_text},
    {"json", {".json"}, false, render_stats_json},
    {0},
};

struct request {
    struct rendering rendering;
    bool wants_descendants;
    struct process_filter processes;
};

static bool set_format(const struct flag *flag, const char *value, void *data) {
    struct rendering *rendering = &((struct request *)data)->rendering;
    rendering->format = format_among(stats_formats, value);
    return rendering->format ||
           complain("--%s %s is not a format of stats. Try text or json.", flag->name, value);
}

static bool set_pid(const struct flag *flag, const char *value, void *data) {
    return parse_count(flag, value, &((struct request *)data)->rendering.options.pid);
}

static const struct flag flags[] = {
    {"format", 0, "FORMAT", "text (the default) or json", set_format, NULL},
    {"pid", 0, "PID", "of several processes, show this one (default: the largest)", set_pid, NULL},
    CHILDREN_FLAG(struct request, wants_descendants),
    PROCESS_FILTER_FLAGS(struct request),
    COLOUR_FLAG,
};

static const struct usage usage = {
    "[FLAG...] TARGET...",
    "Shows a process's memory over time, its epochs, threads, block sizes and lifetimes, and what "
    "profiling cost. A TARGET is a profile, a directory of them or the pid of a running process. "
    "Of one with no profile, it shows what /proc knows.",
    flags, COUNT_OF(flags), false};

static bool has_process(const struct model *model, uint32_t pid) {
    for (size_t i = 0; i < model->processes.count; i++)
        if (answers_to(&model->processes.items[i], pid)) return true;
    return complain("process %" PRIu32 " is not among these profiles. Leave out --pid for a list.",
                    pid);
}

// Says whether the targets are running processes, none of which has a profile.
static bool find_outlines(const struct request *request, char **names, outline_list *outlines) {
    pid_list pids = {0};
    bool is_bare = true;
    for (; is_bare && *names; names++) {
        uint32_t pid = target_pid(*names);
        is_bare = pid && !proc_has_ended(pid);
        PUSH(pids, pid);
        pid_list family =
            is_bare && request->wants_descendants ? proc_descendants(pid) : (pid_list){0};
        for (size_t i = 0; i < family.count; i++)
            if (!proc_has_ended(family.items[i])) PUSH(pids, family.items[i]);
        free(family.items);
    }
    uint32_t chosen = request->rendering.options.pid;
    for (size_t i = 0; is_bare && i < pids.count; i++) {
        char *reason = pid_why_no_profile(pids.items[i]);
        is_bare = reason;
        if (reason && (!chosen || chosen == pids.items[i]))
            PUSH(*outlines, outline_of(pids.items[i], reason));
        free(reason);
    }
    free(pids.items);
    return is_bare && outlines->count;
}

static bool put_outlines(const struct request *request, const outline_list *outlines) {
    if (request->rendering.format == stats_formats)
        render_outlines_text(stdout, outlines, terminal_columns(stdout));
    else
        render_outlines_json(stdout, outlines);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           complain("cannot write the report: %s", strerror(errno));
}

static bool put_profiles(const struct request *request, char **names) {
    struct rendering rendering = request->rendering;
    struct targets targets = {.wants_descendants = request->wants_descendants,
                              .filter = request->processes};
    struct model model = {0};
    rendering.model = &model;
    bool done = targets_add_all(&targets, names) &&
                model_load_detailed(&model, &targets, (directory_list){0}) &&
                (!rendering.options.pid || has_process(&model, rendering.options.pid)) &&
                write_to_stdout(rendering);
    model_free(&model);
    targets_free(&targets);
    return done;
}

static bool stats(const struct request *request, char **names) {
    if (!*names) return complain("stats needs a profile, a directory of them or a pid");
    outline_list outlines = {0};
    bool done = find_outlines(request, names, &outlines) ? put_outlines(request, &outlines)
                                                         : put_profiles(request, names);
    outline_list_free(&outlines);
    return done;
}

int command_stats(int argc, char **argv) {
    struct request request = {.rendering = {stats_formats, NULL, {.columns = DEFAULT_COLUMNS}}};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    return first && stats(&request, argv + first) ? STATUS_OK : status;
}
