// heapsieve run: profiles a process tree.
#include "report/analyse/pools.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/commands/commands.h"
#include "report/commands/option_flags.h"
#include "report/commands/output.h"
#include "report/model/merge.h"
#include "report/render/scan.h"
#include "report/render/text/page.h"
#include "report/run/child.h"
#include "report/run/destination.h"
#include "report/run/environment.h"
#include "report/run/preflight.h"
#include "report/scan/exits.h"
#include "report/scan/gate.h"
#include "report/snapshot/save.h"

#include <stdlib.h>
#include <string.h>

struct request {
    bool wants_scan;
    struct scan_options options;
    struct scan_limit limit;
    struct targets targets;
};

static bool add_suppressions(const struct flag *flag, const char *value, void *data) {
    return add_suppressions_file(flag, value, &((struct request *)data)->options.suppressions);
}

static bool set_limit(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    return scan_limit_parse(value, &((struct request *)data)->limit);
}

static const struct flag scan_flags[] = {
    {"scan", 0, NULL, "scan each process as it exits, and say what it lost", set_switch,
     &(const size_t){offsetof(struct request, wants_scan)}},
    {"suppressions", 0, "FILE", "with --scan: " SCAN_SUPPRESSIONS_HELP, add_suppressions, NULL},
    {"fail-above", 0, "SIZE", "with --scan: " SCAN_LIMIT_HELP, set_limit, NULL},
};

static int parse_run_flags(int argc, char **argv, struct request *request, int *status) {
    struct string_pool strings = {0};
    VECTOR(struct flag) flags = {0};
    for (const struct hs_option *option = hs_options; option->name; option++)
        if (option->help) PUSH(flags, option_flag(option, &strings));
    for (size_t i = 0; i < COUNT_OF(scan_flags); i++) PUSH(flags, scan_flags[i]);
    struct usage usage = {
        "[FLAG...] [--] PROGRAM [ARGUMENT...]",
        "Profiles a program and its children, passing on its input, output, signals and exit "
        "status. Each flag but those of a scan is also a variable: --max-rate is "
        "HEAPSIEVE_MAX_RATE.",
        flags.items, flags.count, true};
    int first = parse_flags(&usage, argc, argv, request, status);
    free(flags.items);
    string_pool_free(&strings);
    return first;
}

static void put_summary(const struct targets *targets) {
    struct model model;
    if (model_load(&model, targets)) {
        pass_over_pools(&model, NULL);
        render_summary(
            stderr, &model,
            &(struct render_options){.view = VIEW_PEAK, .columns = terminal_columns(stderr)});
    }
    model_free(&model);
}

// Returns the gate's status.
static int put_scans(const struct request *request) {
    const struct suppressions *suppressions = &request->options.suppressions;
    struct model model;
    struct scan_summary summary = {0};
    int status = STATUS_BAD_INPUT;
    if (model_load(&model, &request->targets) &&
        scan_summary_finish(&summary, &model, suppressions)) {
        scan_summary_pass_over_pools(&summary, &model, NULL);
        render_scan_text(stderr, &model,
                         &(struct render_options){.scan = &summary,
                                                  .view = VIEW_LIVE,
                                                  .columns = terminal_columns(stderr)});
        status = gate_scan(&summary, request->limit, suppressions->patterns.count);
    }
    scan_summary_free(&summary);
    model_free(&model);
    return status;
}

// Returns what the gate would make of the run.
static int conclude(const char *program, struct ending ending,
                    const struct destination *destination, const struct request *request) {
    const struct targets *targets = &request->targets;
    if (ending.signal)
        complain("%s was killed by signal %d (%s)", program, ending.signal,
                 strsignal(ending.signal));
    if (!ending.all_ended)
        complain("%s left processes running, whose profiles will go on growing", program);
    if (!targets->paths.count) {
        complain("%s left no profile. Only a program that loads the library leaves one, "
                 "with --live 0 only if it exits, and with --min-lifetime only if it lasts.",
                 program);
        return STATUS_BAD_INPUT;
    }
    snapshot_in_place(targets, ending.signal);
    bool has_scans = targets->scans.count;
    int status = has_scans ? put_scans(request) : STATUS_BAD_INPUT;
    if (!has_scans) put_summary(targets);
    if (!has_scans && request->wants_scan) complain("no process was scanned as it exited");
    put_next_command(stderr, has_scans ? "scan" : "report",
                     destination_arguments(destination, targets, ending.all_ended));
    return status;
}

static bool check_scan(const struct request *request, const struct hs_settings *settings) {
    if (request->wants_scan)
        return settings->live || complain("--scan needs a profile on disk. Leave out --live 0.");
    return (!request->limit.text && !request->options.suppressions.patterns.count) ||
           complain("--%s needs --scan", request->limit.text ? "fail-above" : "suppressions");
}

static int run(char **program, struct request *request) {
    struct hs_settings settings;
    struct destination destination = {0};
    struct ending ending = {.status = STATUS_BAD_INPUT};
    const char *library;
    // A scan needs the address of every live sample.
    if (request->wants_scan) setenv(HS_OPTION_PREFIX "MAX_SIZE", "4G", false);
    if (environment_read(&settings) && check_scan(request, &settings) &&
        preflight(program[0], &library) && environment_preload(library) &&
        destination_prepare(&destination, settings.output, program[0])) {
        request->targets = (struct targets){.run_id = environment_new_run(), .needs_header = true};
        struct exits exits = {.options = &request->options, .targets = &request->targets};
        struct exit_watcher watcher = {exits_scan, exits_miss, &exits};
        ending = child_run(program, request->wants_scan ? &watcher : NULL);
        exits_finish(&exits);
        destination_collect(&destination, ending.all_ended, &request->targets);
        int verdict =
            ending.started ? conclude(program[0], ending, &destination, request) : STATUS_BAD_INPUT;
        if (request->limit.text && !ending.status) ending.status = verdict;
        targets_free(&request->targets);
    }
    destination_free(&destination);
    return child_imitate(ending);
}

int command_run(int argc, char **argv) {
    struct request request = {.options.is_exiting = true};
    int status, first = parse_run_flags(argc, argv, &request, &status);
    if (first && first < argc)
        status = run(argv + first, &request);
    else if (first)
        complain("run needs a program, as in: heapsieve run -- ls -l");
    scan_options_free(&request.options);
    return status;
}
