// heapsieve report: renders profiles.
#include "report/analyse/epoch_filter.h"
#include "report/analyse/pools.h"
#include "report/analyse/site_filter.h"
#include "report/analyse/wrappers.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/layout.h"
#include "report/commands/output.h"
#include "report/diff/gate.h"
#include "report/model/merge.h"
#include "report/model/notices.h"
#include "report/render/text/page.h"
#include "sampler/format/options.h"

#include <stdlib.h>
#include <string.h>

struct request {
    const struct format *format; // or NULL
    const char *output;          // or NULL
    const char *epoch;           // or NULL
    enum measure measure;
    bool has_view;
    bool shows_interpreter;
    bool wants_descendants;
    struct process_filter processes;
    struct limit budget;
    int verdict;     // on the budget, as an exit status
    unsigned beside; // a bit for each index into `formats`
    directory_list symbols;
    struct string_pool alloc_fns;
    struct hs_settings settings; // for its run_id
    site_filter filter;
    struct suppressions suppressions;
    struct text_layout layout;
    struct render_options options;
    bool blames_pools;
};

static bool set_view(const struct flag *flag, const char *value, void *data) {
    struct request *request = data;
    request->has_view = true;
    return parse_view(flag, value, &request->options.view);
}

static bool set_budget(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    ((struct request *)data)->budget.text = value;
    return true;
}

static const struct format *find_format(const struct flag *flag, const char *name) {
    const struct format *found = format_named(name);
    if (found) return found;
    char *names = NULL;
    for (const struct format *format = formats; format->name; format++)
        text_append(&names, "%s%s", !names ? "" : format[1].name ? ", " : " or ", format->name);
    complain("--%s %s is not a format. Try %s.", flag->name, name, names);
    free(names);
    return NULL;
}

static bool set_format(const struct flag *flag, const char *value, void *data) {
    struct request *request = data;
    request->format = find_format(flag, value);
    return request->format;
}

static bool set_output(const struct flag *flag, const char *value, void *data) {
    ((struct request *)data)->output = value;
    return *value || complain("--%s needs a file's name", flag->name);
}

static bool set_beside(const struct flag *flag, const char *value, void *data) {
    char *list = text_copy(value), *rest = list;
    const struct format *format;
    do {
        format = find_format(flag, strsep(&rest, ","));
        if (format) ((struct request *)data)->beside |= 1u << (format - formats);
    } while (format && rest);
    free(list);
    return format;
}

static bool set_top(const struct flag *flag, const char *value, void *data) {
    return parse_top(flag, value, &((struct request *)data)->options.top);
}

static bool add_alloc_fn(const struct flag *flag, const char *value, void *data) {
    return add_function(flag, value, &((struct request *)data)->alloc_fns);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->symbols);
}

static bool set_run(const struct flag *flag, const char *value, void *data) {
    const struct hs_option *option = hs_option_find("RUN_ID", strlen("RUN_ID"));
    return hs_option_set(option, value, &((struct request *)data)->settings) ||
           complain("--%s %s is not a number that `heapsieve run` printed", flag->name, value);
}

static bool set_epoch(const struct flag *flag, const char *value, void *data) {
    ((struct request *)data)->epoch = value;
    return *value || complain("--%s needs an epoch's name", flag->name);
}

static bool set_sizes(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    (void)value;
    ((struct request *)data)->options.shows_histograms = true;
    return true;
}

static bool set_interpreter(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    (void)value;
    ((struct request *)data)->shows_interpreter = true;
    return true;
}

static bool add_pattern(const struct flag *flag, const char *value, void *data) {
    return site_filter_add(&((struct request *)data)->filter, value,
                           strcmp(flag->name, "ignore") == 0);
}

static bool add_suppressions(const struct flag *flag, const char *value, void *data) {
    return add_suppressions_file(flag, value, &((struct request *)data)->suppressions);
}

static bool set_layout(const struct flag *flag, const char *value, void *data) {
    return parse_layout(flag, value, &((struct request *)data)->layout);
}

static const struct flag flags[] = {
    {"view", 0, "VIEW", "peak (the default), live, total, temporary, mapped or mapped_peak",
     set_view, NULL},
    MEASURE_FLAG(struct request, "rank, draw and gate by size or by number of allocations, for "
                                 "which the default view is total"),
    {"format", 0, "FORMAT", "text (the default), html, svg, json, pprof or folded", set_format,
     NULL},
    {"output", 'o', "FILE",
     "write to a file; .txt, .html, .svg, .json, .pb.gz or .folded implies the format", set_output,
     NULL},
    {"top", 'n', "N", "list this many sites in text, or all (default: what fits a screen)", set_top,
     NULL},
    {"focus", 0, "REGEX",
     "keep only stacks with a function, file or module that matches; may be repeated", add_pattern,
     NULL},
    {"ignore", 0, "REGEX", "leave out such stacks; may be repeated", add_pattern, NULL},
    {"suppressions", 0, "FILE",
     "leave out stacks that match its leak:PATTERN lines; may be repeated", add_suppressions, NULL},
    {"by", 0, "GROUPING", "in text, sum by function, line, module, thread or stack", set_layout,
     NULL},
    {"cum", 0, NULL, "in text, sort functions, lines or modules by cumulative bytes", set_layout,
     NULL},
    {"tree", 0, NULL, "in text, show the call tree", set_layout, NULL},
    {"list", 0, "FUNCTION", "in text, show this function's source with the bytes of each line",
     set_layout, NULL},
    {"source", 0, "DIR", "look here first for the source to list; may be repeated", set_layout,
     NULL},
    COLOUR_FLAG,
    {"epoch", 0, "NAME", "show only what this epoch allocated that is still live", set_epoch, NULL},
    {"sizes", 0, NULL, "in text, add each site's commonest block sizes and lifetimes", set_sizes,
     NULL},
    {"alloc-fn", 0, "NAME",
     "in text and html, blame the callers of this function, as for malloc; may hold * and be "
     "repeated",
     add_alloc_fn, NULL},
    {"interpreter", 0, NULL, "show the C frames of Python's interpreter too, as JSON always does",
     set_interpreter, NULL},
    {"fail-above", 0, "LIMIT",
     "exit with 1 if the view is larger than this size or count, and with 2 if the profile cannot "
     "tell",
     set_budget, NULL},
    BLAME_POOLS_FLAG(struct request),
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
    CHILDREN_FLAG(struct request, wants_descendants),
    PROCESS_FILTER_FLAGS(struct request),
    {"run", 0, "ID", "from a directory, take only the profiles of this run", set_run, NULL},
    {"beside", 0, "FORMATS", "write these formats next to each profile, as in text,pprof",
     set_beside, NULL},
};

static const struct usage usage = {"[FLAG...] TARGET...",
                                   "Shows where memory went. A TARGET is a profile, a directory of "
                                   "them or the pid of a running process; several are summed.",
                                   flags, COUNT_OF(flags), false};

static bool choose_format(struct request *request) {
    if (request->beside && (request->format || request->output))
        return complain("--beside names its own formats and files. Leave out --format and -o.");
    const struct process_filter *filter = &request->processes;
    if (request->beside && (filter->needs_running || filter->since || filter->until))
        return complain(
            "--beside writes next to every profile. Leave out --running, --since and --until.");
    if (request->output && strcmp(request->output, "-") == 0) request->output = NULL;
    if (!request->format)
        request->format = request->output ? format_of_path(request->output) : formats;
    return request->format || complain("the name %s implies no format. Add --format, or end it in "
                                       ".txt, .html, .svg, .json, "
                                       ".pb.gz or .folded.",
                                       request->output);
}

static bool choose_view(struct request *request) {
    if (!request->has_view && request->measure == MEASURE_COUNT) request->options.view = VIEW_TOTAL;
    if (!request->epoch) return true;
    if (request->has_view && request->options.view != VIEW_LIVE)
        return complain("--epoch shows what is still live. Leave out --view.");
    request->options.view = VIEW_LIVE;
    request->options.is_one_epoch = true;
    return true;
}

static bool choose_layout(struct request *request) {
    return settle_layout(&request->layout, request->format == formats && request->beside <= 1,
                         request->options.shows_histograms);
}

// Folded stacks have no place for a notice.
static void repeat_notice(const struct request *request, const char *notice) {
    if (request->format->render == render_folded) complain("%s", notice);
}

static const char *suppress(const struct request *request, struct model *model) {
    return drop_stacks(model, suppressed_sites(&request->suppressions, model),
                       request->options.view, "--suppressions");
}

// Suppressions may well leave nothing, whereas a filter that does so is probably mistyped.
static bool narrow(const struct request *request, struct model *model) {
    model->shows_interpreter = request->shows_interpreter;
    char *attach = describe_attach(model);
    if (attach) repeat_notice(request, attach);
    free(attach);
    if (request->filter.count) {
        const char *notice = site_filter_apply(&request->filter, model, request->options.view);
        if (request->budget.text && !model->sites.count)
            return complain(
                "no stack is left to hold against --fail-above. Check --focus and --ignore.");
        repeat_notice(request, notice);
    }
    if (request->suppressions.patterns.count) repeat_notice(request, suppress(request, model));
    char *ended = describe_ended(model, request->options.view);
    if (ended) repeat_notice(request, ended);
    free(ended);
    return request->layout.table != put_listing || check_listing(model, &request->options);
}

// The other formats keep every frame, and blame none.
static void settle_blame(const struct request *request, struct model *model) {
    unsigned chosen = request->beside ? request->beside : 1u << (request->format - formats);
    bool blames = chosen & (1u | 1u << (format_named("html") - formats));
    warn_of_unused_patterns(model, 1, &request->alloc_fns);
    if (blames && !request->blames_pools) pass_over_pools(model, &request->alloc_fns);
}

static bool load(const struct request *request, const struct targets *targets,
                 struct model *model) {
    bool is_brief = request->format == formats && !request->beside && !request->epoch &&
                    !request->options.shows_histograms;
    if (!(is_brief ? model_load_with : model_load_detailed)(model, targets, request->symbols))
        return false;
    model->measure = request->measure;
    settle_blame(request, model);
    return (!request->epoch || keep_epoch(model, request->epoch)) && narrow(request, model);
}

static bool write_report(struct request *request, const struct targets *targets) {
    struct model model;
    struct rendering rendering = {request->format, &model, request->options};
    bool done = load(request, targets, &model);
    if (done && !request->beside)
        done = request->output ? write_to_path(rendering, request->output)
                               : write_to_stdout(rendering);
    for (unsigned i = 0; done && formats[i].name; i++) {
        rendering.format = &formats[i];
        if (request->beside & 1u << i) done = write_beside(rendering, targets->paths.items[0]);
    }
    if (done && request->budget.text && request->verdict == STATUS_OK)
        request->verdict = gate_budget(&model, request->options.view, request->budget);
    model_free(&model);
    return done;
}

static bool is_sound(const char *path) {
    struct profile_file file;
    if (!profile_file_open(path, &file)) return false;
    profile_file_close(&file);
    return true;
}

static bool write_each_report(struct request *request, const struct targets *targets) {
    bool done = true;
    size_t left_out = 0;
    for (size_t i = 0; i < targets->paths.count; i++) {
        struct targets one = {.paths = {&targets->paths.items[i], 1, 1},
                              .pids = {&targets->pids.items[i], 1, 1}};
        if (targets->is_listed.items[i] && !is_sound(targets->paths.items[i]))
            left_out++;
        else
            done &= write_report(request, &one);
    }
    if ((left_out || targets->unprofiled.count) && request->budget.text &&
        request->verdict == STATUS_OK)
        request->verdict = STATUS_BAD_INPUT;
    return done && left_out < targets->paths.count;
}

static bool report(struct request *request, char **names) {
    if (!*names)
        return complain("report needs a profile, or a directory of them. To make one: heapsieve "
                        "run -- PROGRAM, or heapsieve attach PID");
    struct targets targets = {.run_id = request->settings.run_id,
                              .wants_descendants = request->wants_descendants,
                              .filter = request->processes};
    bool done = targets_add_all(&targets, names);
    if (done) done = (request->beside ? write_each_report : write_report)(request, &targets);
    targets_free(&targets);
    return done;
}

int command_report(int argc, char **argv) {
    struct request request = {.options = {.view = VIEW_PEAK,
                                          .columns = DEFAULT_COLUMNS,
                                          .layout = &request.layout,
                                          .alloc_fns = &request.alloc_fns}};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first && limit_parse_in(request.measure, false, &request.budget) &&
        choose_format(&request) && choose_view(&request) && choose_layout(&request) &&
        report(&request, argv + first))
        status = request.verdict;
    suppressions_free(&request.suppressions);
    site_filter_free(&request.filter);
    free((void *)request.layout.sources.items);
    string_pool_free(&request.alloc_fns);
    free((void *)request.symbols.items);
    return status;
}
