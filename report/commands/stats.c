// heapsieve stats: a process's memory over time, and by epoch, thread, size and lifetime.
#include "report/render/stats.h"

#include "report/base/error.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/output.h"
#include "report/model/merge.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct format stats_formats[] = {
    {"text", {".txt"}, false, render_stats_text},
    {"json", {".json"}, false, render_stats_json},
    {0},
};

struct request {
    struct rendering rendering;
    bool wants_descendants;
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
    COLOUR_FLAG,
};

static const struct usage usage = {
    "[FLAG...] TARGET...",
    "Shows a process's memory over time, its epochs, threads, block sizes and lifetimes, and what "
    "profiling cost. A TARGET is a profile, a directory of them or the pid of a running process.",
    flags, COUNT_OF(flags), false};

static bool has_process(const struct model *model, uint32_t pid) {
    for (size_t i = 0; i < model->processes.count; i++)
        if (model->processes.items[i].header.pid == pid) return true;
    return complain("process %" PRIu32 " is not among these profiles. Leave out --pid for a list.",
                    pid);
}

static bool stats(const struct request *request, char **names) {
    if (!*names) return complain("stats needs a profile, a directory of them or a pid");
    struct rendering rendering = request->rendering;
    struct targets targets = {.wants_descendants = request->wants_descendants};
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

int command_stats(int argc, char **argv) {
    struct request request = {.rendering = {stats_formats, NULL, {.columns = DEFAULT_COLUMNS}}};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    return first && stats(&request, argv + first) ? STATUS_OK : status;
}
