// heapsieve scan: says what is lost, and what holds the rest.
#include "report/render/scan.h"

#include "report/analyse/wrappers.h"
#include "report/base/error.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/output.h"
#include "report/image/core.h"
#include "report/model/merge.h"
#include "report/process/proc.h"
#include "report/render/text/page.h"
#include "report/scan/gate.h"
#include "report/scan/scanner.h"
#include "report/symbolize/search.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct format scan_formats[] = {
    {.name = "text", .render = render_scan_text},
    {.name = "json", .render = render_scan_json},
    {.name = "html", .render = render_scan_html},
    {0},
};

struct request {
    struct rendering rendering; // its format is NULL until one is chosen
    const char *output;         // or NULL
    struct scan_options options;
    struct scan_limit limit;
    struct string_pool alloc_fns;
    bool wants_descendants;
    struct process_filter processes;
    bool blames_pools;
};

static bool set_format(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    return format_by_name(&((struct request *)data)->rendering, scan_formats, value);
}

static bool set_output(const struct flag *flag, const char *value, void *data) {
    ((struct request *)data)->output = strcmp(value, "-") == 0 ? NULL : value;
    return *value || complain("--%s needs a file's name", flag->name);
}

static bool set_top(const struct flag *flag, const char *value, void *data) {
    return parse_top(flag, value, &((struct request *)data)->rendering.options.top);
}

static bool add_suppressions(const struct flag *flag, const char *value, void *data) {
    return add_suppressions_file(flag, value, &((struct request *)data)->options.suppressions);
}

static bool set_limit(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    return scan_limit_parse(value, &((struct request *)data)->limit);
}

static bool add_alloc_fn(const struct flag *flag, const char *value, void *data) {
    return add_function(flag, value, &((struct request *)data)->alloc_fns);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->options.symbols);
}

static const struct flag flags[] = {
    {"format", 0, "FORMAT", "text (the default), json or html", set_format, NULL},
    {"output", 'o', "FILE", "write to a file; .txt, .json or .html implies the format", set_output,
     NULL},
    {"top", 'n', "N", "list this many rows in each table of text, or all", set_top, NULL},
    {"stacks", 0, NULL, "in text, print whole stacks", set_switch,
     &(const size_t){offsetof(struct request, rendering.options.shows_stacks)}},
    {"suppressions", 0, "FILE", SCAN_SUPPRESSIONS_HELP, add_suppressions, NULL},
    {"fail-above", 0, "SIZE", SCAN_LIMIT_HELP, set_limit, NULL},
    CHILDREN_FLAG(struct request, wants_descendants),
    PROCESS_FILTER_FLAGS(struct request),
    {"alloc-fn", 0, "NAME", "blame the callers of this function, as for malloc", add_alloc_fn,
     NULL},
    BLAME_POOLS_FLAG(struct request),
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
    COLOUR_FLAG,
};

static const struct usage usage = {
    "[FLAG...] TARGET...",
    "Says which memory is lost, and what holds the rest. A TARGET is the pid of any running "
    "process, a core file, or a scan that `run --scan` or `snapshot --scan` saved. A process that "
    "is being profiled gets stacks too.",
    flags, COUNT_OF(flags), false};

// Scans with a profile gather in `profiled`, and the rest go straight to the summary.
struct gathering {
    const struct scan_options *options;
    struct targets profiled;
    struct scan_summary summary;
    struct index pids;
};

static bool add_process(struct gathering *gathering, uint32_t pid) {
    uint32_t number;
    if (!INDEX_ADD(&gathering->pids, &number, pid)) return true;
    struct findings findings;
    size_t scan_count = gathering->profiled.scans.count;
    bool is_scanned = scan_process(pid, gathering->options, &findings, &gathering->profiled);
    bool has_profile = gathering->profiled.scans.count > scan_count;
    if (is_scanned && !(has_profile && targets_add_process(&gathering->profiled, pid)))
        scan_summary_add(&gathering->summary, &findings);
    findings_free(&findings);
    return is_scanned;
}

// One that fails has said why, and leaves the others worth scanning.
static bool add_family(struct gathering *gathering, uint32_t pid) {
    pid_list family = proc_descendants(pid);
    size_t tried = 1, scanned = add_process(gathering, pid);
    for (size_t i = 0; i < family.count; i++) {
        if (family.items[i] == (uint32_t)getpid()) continue;
        tried++;
        scanned += add_process(gathering, family.items[i]);
    }
    if (scanned < tried) scan_summary_add_failures(&gathering->summary, tried - scanned);
    free(family.items);
    return scanned;
}

static bool add_core(struct gathering *gathering, const char *path) {
    struct findings findings;
    bool is_scanned = scan_core(path, gathering->options, &findings);
    if (is_scanned) scan_summary_add(&gathering->summary, &findings);
    findings_free(&findings);
    return is_scanned;
}

// What cannot be read is left for the loader to explain.
static bool add_saved(struct gathering *gathering, const char *path) {
    struct stat status;
    char magic[HS_MAGIC_BYTES];
    int descriptor = open_regular("", path, 0, &status);
    ssize_t bytes = descriptor < 0 ? 0 : pread(descriptor, magic, sizeof magic, 0);
    if (descriptor >= 0) close(descriptor);
    if (bytes > 0 && !begins_as_profile(magic, (size_t)bytes))
        return complain("%s cannot be scanned. A target is a pid, a core file or a saved scan. To "
                        "scan a program, use `heapsieve run --scan -- PROGRAM`.",
                        path);
    return targets_add(&gathering->profiled, path);
}

static bool gather(struct gathering *gathering, char **names, bool wants_descendants) {
    if (!*names)
        return complain(
            "scan needs a pid, a core file or a saved scan, as in: heapsieve scan 1234");
    for (; *names; names++) {
        uint32_t pid = target_pid(*names);
        bool is_sound = pid && wants_descendants ? add_family(gathering, pid)
                        : pid                    ? add_process(gathering, pid)
                        : is_core_file(*names)   ? add_core(gathering, *names)
                                                 : add_saved(gathering, *names);
        if (!is_sound) return false;
    }
    return scan_running(&gathering->profiled, gathering->options);
}

static int conclude(const struct request *request, struct gathering *gathering) {
    const struct suppressions *suppressions = &request->options.suppressions;
    struct model model = {0};
    struct rendering rendering = request->rendering;
    rendering.model = gathering->profiled.paths.count ? &model : NULL;
    rendering.options.scan = &gathering->summary;
    bool is_written = (!rendering.model ||
                       model_load_with(&model, &gathering->profiled, request->options.symbols)) &&
                      scan_summary_finish(&gathering->summary, rendering.model, suppressions);
    if (is_written && rendering.model) {
        warn_of_unused_patterns(&model, 1, &request->alloc_fns);
        if (!request->blames_pools)
            scan_summary_pass_over_pools(&gathering->summary, &model, &request->alloc_fns);
    }
    is_written = is_written && (request->output ? write_to_path(rendering, request->output)
                                                : write_to_stdout(rendering));
    model_free(&model);
    return is_written ? gate_scan(&gathering->summary, request->limit, suppressions->patterns.count)
                      : STATUS_BAD_INPUT;
}

int command_scan(int argc, char **argv) {
    struct request request = {.rendering.options = {.view = VIEW_LIVE, .columns = DEFAULT_COLUMNS}};
    request.rendering.options.alloc_fns = &request.alloc_fns;
    struct gathering gathering = {.options = &request.options};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    gathering.profiled.filter = request.processes;
    if (first && format_by_output(&request.rendering, scan_formats, request.output) &&
        gather(&gathering, argv + first, request.wants_descendants))
        status = conclude(&request, &gathering);
    scan_summary_free(&gathering.summary);
    targets_free(&gathering.profiled);
    index_free(&gathering.pids);
    string_pool_free(&request.alloc_fns);
    scan_options_free(&request.options);
    return status;
}
