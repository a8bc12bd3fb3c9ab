// heapsieve diff: what changed between two runs, beyond the noise.
#include "report/render/diff.h"

#include "report/analyse/pools.h"
#include "report/analyse/wrappers.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/output.h"
#include "report/diff/gate.h"
#include "report/model/merge.h"
#include "report/model/notices.h"
#include "report/render/text/page.h"

#include <stdlib.h>
#include <string.h>

static const struct format diff_formats[] = {
    {.name = "text", .render = render_diff_text},
    {.name = "json", .render = render_diff_json},
    {.name = "pprof", .suffixes = {".pb.gz"}, .is_binary = true, .render = render_diff_pprof},
    {.name = "svg", .render = render_diff_svg},
    {0},
};

struct request {
    struct rendering rendering; // its format is NULL until one is chosen
    const char *output;         // or NULL
    enum measure measure;
    struct limit limit;
    directory_list symbols;
    struct string_pool alloc_fns;
    bool blames_pools;
    bool wants_descendants;
    struct process_filter processes;
};

static bool set_view(const struct flag *flag, const char *value, void *data) {
    return parse_view(flag, value, &((struct request *)data)->rendering.options.view);
}

static bool set_limit(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    ((struct request *)data)->limit.text = value;
    return true;
}

static bool set_format(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    return format_by_name(&((struct request *)data)->rendering, diff_formats, value);
}

static bool set_output(const struct flag *flag, const char *value, void *data) {
    ((struct request *)data)->output = strcmp(value, "-") == 0 ? NULL : value;
    return *value || complain("--%s needs a file's name", flag->name);
}

static bool set_top(const struct flag *flag, const char *value, void *data) {
    return parse_top(flag, value, &((struct request *)data)->rendering.options.top);
}

static bool add_alloc_fn(const struct flag *flag, const char *value, void *data) {
    return add_function(flag, value, &((struct request *)data)->alloc_fns);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->symbols);
}

static const struct flag flags[] = {
    {"view", 0, "VIEW", "total (the default), peak, live, temporary, mapped or mapped_peak",
     set_view, NULL},
    MEASURE_FLAG(struct request, "compare and gate by size or by number of allocations"),
    {"fail-above", 0, "LIMIT",
     "exit with 1 if the view grew by more than a share such as 10% or a size or count such as "
     "50M, and "
     "with 2 if the profiles cannot tell",
     set_limit, NULL},
    {"format", 0, "FORMAT", "text (the default), json, pprof or svg", set_format, NULL},
    {"output", 'o', "FILE", "write to a file; .txt, .json, .pb.gz or .svg implies the format",
     set_output, NULL},
    {"top", 'n', "N", "list this many sites in text, or all (default: 10)", set_top, NULL},
    {"alloc-fn", 0, "NAME", "blame the callers of this function, as for malloc", add_alloc_fn,
     NULL},
    BLAME_POOLS_FLAG(struct request),
    CHILDREN_FLAG(struct request, wants_descendants),
    PROCESS_FILTER_FLAGS(struct request),
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
};

static const struct usage usage = {
    "[FLAG...] BEFORE AFTER",
    "Shows what changed beyond the noise, matching sites by the names of their "
    "functions. Each side is a profile, a directory of them or the pid of a running process. "
    "Repeated runs of one command give their mean, and their spread counts as noise.",
    flags, COUNT_OF(flags), false};

static bool load(const struct request *request, const char *name, struct model *model) {
    struct targets targets = {.wants_descendants = request->wants_descendants,
                              .filter = request->processes};
    bool is_sound =
        targets_add(&targets, name) && model_load_detailed(model, &targets, request->symbols);
    model->measure = request->measure;
    targets_free(&targets);
    return is_sound;
}

// Where all have ended, each side is as of its end, as anyone would expect.
static void note_ended(struct comparison *comparison, const struct model models[SIDES],
                       enum view view) {
    if (!processes_that(&models[BEFORE], false).count &&
        !processes_that(&models[AFTER], false).count)
        return;
    for (enum side side = 0; side < SIDES; side++) {
        char *ended = describe_ended(&models[side], view);
        char *text =
            ended ? text_format("%s: %s", side == BEFORE ? "Before" : "After", ended) : NULL;
        if (text) PUSH(comparison->notices, intern(&comparison->strings, text));
        free(text);
        free(ended);
    }
}

static int compare(const struct request *request, struct model models[SIDES]) {
    struct rendering rendering = request->rendering;
    warn_of_unused_patterns(models, SIDES, &request->alloc_fns);
    char *pools = request->blames_pools ? NULL : mark_pools(models, SIDES, &request->alloc_fns);
    struct comparison comparison =
        compare_models(models, rendering.options.view, &request->alloc_fns);
    if (pools) PUSH(comparison.notices, intern(&comparison.strings, pools));
    free(pools);
    note_ended(&comparison, models, rendering.options.view);
    rendering.model = &models[AFTER];
    rendering.options.comparison = &comparison;
    bool is_written =
        request->output ? write_to_path(rendering, request->output) : write_to_stdout(rendering);
    int status = !is_written           ? STATUS_BAD_INPUT
                 : request->limit.text ? gate_change(&comparison, request->limit)
                                       : STATUS_OK;
    comparison_free(&comparison);
    return status;
}

int command_diff(int argc, char **argv) {
    struct request request = {
        .rendering.options = {.view = VIEW_TOTAL, .columns = DEFAULT_COLUMNS}};
    struct model models[SIDES] = {0};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first && argc - first != SIDES)
        complain("diff needs two profiles, as in: heapsieve diff before.heap after.heap");
    else if (first && limit_parse_in(request.measure, true, &request.limit) &&
             format_by_output(&request.rendering, diff_formats, request.output) &&
             load(&request, argv[first], &models[BEFORE]) &&
             load(&request, argv[first + 1], &models[AFTER]))
        status = compare(&request, models);
    for (enum side side = 0; side < SIDES; side++) model_free(&models[side]);
    string_pool_free(&request.alloc_fns);
    free((void *)request.symbols.items);
    return status;
}
