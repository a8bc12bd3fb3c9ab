// heapsieve leaks: names the sites that keep growing.
#include "report/render/leaks.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/commands/output.h"
#include "report/diff/gate.h"
#include "report/model/merge.h"
#include "report/render/text/page.h"
#include "sampler/format/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { OBJECTS_IN_TEXT = 12, OBJECTS_IN_JSON = 256, MOST_OBJECTS = 4096 };

static const struct format leak_formats[] = {
    {.name = "text", .render = render_leaks_text},
    {.name = "json", .render = render_leaks_json},
    {0},
};

struct request {
    struct rendering rendering;
    struct leak_options options;
    directory_list symbols;
    const char *limit; // as typed, or NULL
    double limit_bytes;
    double limit_seconds; // zero if the limit is a size
};

static bool set_format(const struct flag *flag, const char *value, void *data) {
    struct request *request = data;
    request->rendering.format = format_among(leak_formats, value);
    return request->rendering.format ||
           complain("--%s %s is not a format of leaks. Try text or json.", flag->name, value);
}

static bool set_top(const struct flag *flag, const char *value, void *data) {
    return parse_top(flag, value, &((struct request *)data)->rendering.options.top);
}

static bool set_objects(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    (void)value;
    ((struct request *)data)->options.objects = OBJECTS_IN_TEXT;
    return true;
}

static bool add_suppressions(const struct flag *flag, const char *value, void *data) {
    FILE *in = fopen(value, "re");
    if (!in) return complain("--%s %s cannot be read: %s", flag->name, value, strerror(errno));
    char *problem = suppressions_parse(&((struct request *)data)->options.suppressions, in);
    fclose(in);
    bool is_sound = !problem || complain("%s %s", value, problem);
    free(problem);
    return is_sound;
}

static double unit_seconds(const char *unit) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1},       {"sec", 1},  {"second", 1},  {"m", 60},    {"min", 60},
                 {"minute", 60}, {"h", 3600}, {"hour", 3600}, {"d", 86400}, {"day", 86400}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0) return units[i].seconds;
    return 0;
}

static bool set_limit(const struct flag *flag, const char *value, void *data) {
    struct request *request = data;
    char *unit = text_copy(value), *size = strsep(&unit, "/");
    uint64_t bytes = 0;
    request->limit = value;
    request->limit_seconds = unit ? unit_seconds(unit) : 0;
    bool is_sound = hs_parse_size(size, &bytes) && (!unit || request->limit_seconds > 0);
    request->limit_bytes = (double)bytes;
    free(size);
    return is_sound ||
           complain("--%s %s is neither a size nor a rate. Try 10M, or 1M/h.", flag->name, value);
}

static bool add_alloc_fn(const struct flag *flag, const char *value, void *data) {
    return add_function(flag, value, &((struct request *)data)->options.alloc_fns);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->symbols);
}

static const struct flag flags[] = {
    {"objects", 0, NULL, "also list live blocks from across the run", set_objects, NULL},
    {"suppressions", 0, "FILE",
     "leave out stacks that match its leak:PATTERN lines; may be repeated", add_suppressions, NULL},
    {"fail-above", 0, "LIMIT",
     "exit with 1 if growing and unfreed sites hold more than a size such as 10M, or grow faster "
     "than a rate such as 1M/h",
     set_limit, NULL},
    {"format", 0, "FORMAT", "text (the default) or json", set_format, NULL},
    {"top", 'n', "N", "list this many sites in text, and this many blocks; or all", set_top, NULL},
    {"alloc-fn", 0, "NAME", "blame the callers of this function, as for malloc", add_alloc_fn,
     NULL},
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
    COLOUR_FLAG,
};

static const struct usage usage = {
    "[FLAG...] TARGET...",
    "Names the sites whose memory keeps growing, as a cache that has filled does not. A TARGET is "
    "a profile, a directory of them or the pid of a running process.",
    flags, COUNT_OF(flags), false};

static int check_limit(const struct request *request, const struct leaks *leaks) {
    bool is_rate = request->limit_seconds > 0, has_ended = true;
    for (size_t i = 0; i < leaks->model->processes.count; i++)
        has_ended &= leaks->model->processes.items[i].header.end != HS_END_NONE;
    if (!leaks->judged_processes && (is_rate || !has_ended)) {
        complain("the run is too short to hold against --fail-above %s. Let it run longer.",
                 request->limit);
        return STATUS_BAD_INPUT;
    }
    double bytes = 0;
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct growth *growth = &leaks->suspects.items[i].growth;
        if (growth->verdict == VERDICT_GROWING || growth->verdict == VERDICT_NEVER_FREED)
            bytes +=
                is_rate ? growth->bytes_per_second * request->limit_seconds : growth->bytes_at_end;
    }
    if (bytes <= request->limit_bytes)
        return gate_is_whole(leaks->model, "the profile") ? STATUS_OK : STATUS_BAD_INPUT;
    complain("leaks come to %s%s, above the limit of %s", say_bytes(bytes).text,
             is_rate ? strchr(request->limit, '/') : "", request->limit);
    return STATUS_LIMIT_EXCEEDED;
}

static int judge(struct request *request, const struct model *model) {
    struct rendering rendering = request->rendering;
    size_t top = rendering.options.top, *objects = &request->options.objects;
    if (*objects && rendering.format != leak_formats) *objects = OBJECTS_IN_JSON;
    if (*objects && top) *objects = top < MOST_OBJECTS ? top : MOST_OBJECTS;
    struct leaks leaks = leaks_find(model, &request->options);
    rendering.model = model;
    rendering.options.leaks = &leaks;
    int status = !write_to_stdout(rendering) ? STATUS_BAD_INPUT
                 : request->limit            ? check_limit(request, &leaks)
                                             : STATUS_OK;
    leaks_free(&leaks);
    return status;
}

static int examine(struct request *request, char **names) {
    struct targets targets = {0};
    struct model model = {0};
    bool is_sound = *names ? targets_add_all(&targets, names)
                           : complain("leaks needs a profile, a directory of them or a pid");
    int status = is_sound && model_load_detailed(&model, &targets, request->symbols)
                     ? judge(request, &model)
                     : STATUS_BAD_INPUT;
    model_free(&model);
    targets_free(&targets);
    return status;
}

int command_leaks(int argc, char **argv) {
    struct request request = {.rendering = {leak_formats, NULL, {.columns = DEFAULT_COLUMNS}}};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first) status = examine(&request, argv + first);
    suppressions_free(&request.options.suppressions);
    string_pool_free(&request.options.alloc_fns);
    free((void *)request.symbols.items);
    return status;
}
