// heapsieve leaks: names the sites that keep growing.
#include "report/render/leaks.h"

#include "report/analyse/pools.h"
#include "report/analyse/wrappers.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/output.h"
#include "report/leaks/gate.h"
#include "report/model/merge.h"
#include "report/render/text/page.h"
#include "report/scan/scanner.h"
#include "report/scan/summary.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLES_IN_TEXT = 12, SAMPLES_IN_JSON = 256, MOST_SAMPLES = 4096 };

static const struct format leak_formats[] = {
    {.name = "text", .render = render_leaks_text},
    {.name = "json", .render = render_leaks_json},
    {0},
};

struct request {
    struct rendering rendering;
    struct leak_options options;
    directory_list symbols;
    struct leak_limit limit;
    bool wants_scan;
    bool blames_pools;
    struct process_filter processes;
};

static bool set_format(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    return format_by_name(&((struct request *)data)->rendering, leak_formats, value);
}

static bool set_top(const struct flag *flag, const char *value, void *data) {
    return parse_top(flag, value, &((struct request *)data)->rendering.options.top);
}

static bool set_samples(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    (void)value;
    ((struct request *)data)->options.samples = SAMPLES_IN_TEXT;
    return true;
}

static bool add_suppressions(const struct flag *flag, const char *value, void *data) {
    return add_suppressions_file(flag, value, &((struct request *)data)->options.suppressions);
}

static bool set_limit(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    return leak_limit_parse(value, &((struct request *)data)->limit);
}

static bool add_pattern(const struct flag *flag, const char *value, void *data) {
    return site_filter_add(&((struct request *)data)->options.filter, value,
                           strcmp(flag->name, "ignore") == 0);
}

static bool add_alloc_fn(const struct flag *flag, const char *value, void *data) {
    return add_function(flag, value, &((struct request *)data)->options.alloc_fns);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->symbols);
}

static const struct flag flags[] = {
    {"stacks", 0, NULL, "in text, print whole stacks", set_switch,
     &(const size_t){offsetof(struct request, rendering.options.shows_stacks)}},
    {"objects", 0, NULL, "also list live blocks from across the run", set_samples, NULL},
    {"scan", 0, NULL,
     "scan the running processes, and say of each suspect whether it is lost or what holds it",
     set_switch, &(const size_t){offsetof(struct request, wants_scan)}},
    {"focus", 0, "REGEX",
     "judge only stacks with a function, file or module that matches; may be repeated", add_pattern,
     NULL},
    {"ignore", 0, "REGEX", "leave out such stacks; may be repeated", add_pattern, NULL},
    {"suppressions", 0, "FILE",
     "leave out stacks that match its leak:PATTERN lines; may be repeated", add_suppressions, NULL},
    {"fail-above", 0, "LIMIT",
     "exit with 1 if growing and unfreed sites hold more than a size such as 10M, or grow faster "
     "than a rate such as 1M/h; with 2 if it cannot tell",
     set_limit, NULL},
    {"format", 0, "FORMAT", "text (the default) or json", set_format, NULL},
    {"top", 'n', "N", "list this many sites in text, and this many blocks; or all", set_top, NULL},
    {"alloc-fn", 0, "NAME", "blame the callers of this function, as for malloc", add_alloc_fn,
     NULL},
    BLAME_POOLS_FLAG(struct request),
    PROCESS_FILTER_FLAGS(struct request),
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
    COLOUR_FLAG,
};

static const struct usage usage = {
    "[FLAG...] TARGET...",
    "Names the sites whose memory keeps growing, as a cache that has filled does not. A TARGET is "
    "a profile, a directory of them or the pid of a running process, which stands for its "
    "descendants too.",
    flags, COUNT_OF(flags), false};

static int judge(struct request *request, struct model *model, const struct scan_summary *scan) {
    struct rendering rendering = request->rendering;
    rendering.options.scan = request->wants_scan ? scan : NULL;
    size_t top = rendering.options.top, *samples = &request->options.samples;
    if (*samples && rendering.format != leak_formats) *samples = SAMPLES_IN_JSON;
    if (*samples && top) *samples = top < MOST_SAMPLES ? top : MOST_SAMPLES;
    warn_of_unused_patterns(model, 1, &request->options.alloc_fns);
    if (!request->blames_pools) pass_over_pools(model, &request->options.alloc_fns);
    struct leaks leaks = leaks_find(model, &request->options);
    for (size_t i = 0; i < scan->notices.count; i++)
        PUSH(leaks.notices, text_copy(scan->notices.items[i]));
    rendering.model = model;
    rendering.options.leaks = &leaks;
    int status = !write_to_stdout(rendering) ? STATUS_BAD_INPUT
                 : request->limit.text       ? gate_leaks(&leaks, request->limit)
                                             : STATUS_OK;
    leaks_free(&leaks);
    return status;
}

static int examine(struct request *request, char **names) {
    struct targets targets = {.wants_descendants = true, .filter = request->processes};
    struct model model = {0};
    bool is_sound = *names ? targets_add_all(&targets, names)
                           : complain("leaks needs a profile, a directory of them or a pid");
    // `leaks` leaves suppressed stacks out by itself.
    struct scan_options options = {.symbols = request->symbols};
    struct scan_summary scan = {0};
    is_sound = is_sound && (!request->wants_scan || scan_running(&targets, &options)) &&
               model_load_detailed(&model, &targets, request->symbols) &&
               (!request->wants_scan || scan_summary_finish(&scan, &model, &options.suppressions));
    int status = is_sound ? judge(request, &model, &scan) : STATUS_BAD_INPUT;
    scan_summary_free(&scan);
    model_free(&model);
    targets_free(&targets);
    return status;
}

int command_leaks(int argc, char **argv) {
    struct request request = {.rendering = {leak_formats, NULL, {.columns = DEFAULT_COLUMNS}}};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first) status = examine(&request, argv + first);
    suppressions_free(&request.options.suppressions);
    site_filter_free(&request.options.filter);
    string_pool_free(&request.options.alloc_fns);
    free((void *)request.symbols.items);
    return status;
}
