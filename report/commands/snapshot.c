// heapsieve snapshot: copies profiles into one file, with their names inside.
#include "report/base/error.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/process/liveness.h"
#include "report/scan/scanner.h"
#include "report/snapshot/save.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    const char *output; // or NULL
    struct scan_options options;
    bool wants_descendants;
    struct process_filter processes;
    bool wants_scan;
};

static bool set_output(const struct flag *flag, const char *value, void *data) {
    ((struct request *)data)->output = value;
    return *value || complain("--%s needs a file's name", flag->name);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->options.symbols);
}

static bool add_suppressions(const struct flag *flag, const char *value, void *data) {
    return add_suppressions_file(flag, value, &((struct request *)data)->options.suppressions);
}

static const struct flag flags[] = {
    {"output", 'o', "FILE", "the file to write, or - for the standard output", set_output, NULL},
    {"scan", 0, NULL, "scan the running processes, and save that too, for `heapsieve scan FILE`",
     set_switch, &(const size_t){offsetof(struct request, wants_scan)}},
    {"suppressions", 0, "FILE", "with --scan: " SCAN_SUPPRESSIONS_HELP, add_suppressions, NULL},
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
    CHILDREN_FLAG(struct request, wants_descendants),
    PROCESS_FILTER_FLAGS(struct request),
};

static const struct usage usage = {
    "[FLAG...] TARGET... -o FILE",
    "Writes a compact copy with the names inside, which reads the same on any machine and after "
    "the program is rebuilt. A TARGET is a profile, a directory of them or a pid; all go into the "
    "one file.",
    flags, COUNT_OF(flags), false};

static bool is_only_target(const struct targets *targets, const struct stat *output) {
    struct stat target;
    return targets->paths.count == 1 && stat(targets->paths.items[0], &target) == 0 &&
           target.st_dev == output->st_dev && target.st_ino == output->st_ino;
}

// A raw profile may give way only to its own snapshot, once its process has ended.
static bool may_write(const char *path, const struct targets *targets) {
    if (strcmp(path, "-") == 0)
        return !isatty(STDOUT_FILENO) || complain("a snapshot is binary. Give -o a file's name.");
    struct stat status;
    struct hs_header header;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !profile_file_peek(path, &header) ||
        is_snapshot(&header))
        return true;
    return (is_only_target(targets, &status) && !profile_is_held(path, &header)) ||
           complain("%s is a profile, which the snapshot would destroy. Give -o another name.",
                    path);
}

static bool scan(struct targets *targets, const struct scan_options *options) {
    return scan_running(targets, options) &&
           (targets->scans.count ||
            complain("--scan needs a process that is running, and has a current profile"));
}

static bool snapshot(const struct request *request, char **names) {
    if (!*names || !request->output)
        return complain("snapshot needs a profile and a file to write, as in: heapsieve snapshot "
                        "TARGET -o saved.heap");
    if (request->options.suppressions.patterns.count && !request->wants_scan)
        return complain("--suppressions needs --scan");
    struct targets targets = {.wants_descendants = request->wants_descendants,
                              .filter = request->processes};
    bool done = targets_add_all(&targets, names) && may_write(request->output, &targets) &&
                (!request->wants_scan || scan(&targets, &request->options)) &&
                save_snapshot(&targets, request->options.symbols, request->output);
    targets_free(&targets);
    return done;
}

int command_snapshot(int argc, char **argv) {
    struct request request = {0};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first && snapshot(&request, argv + first)) status = STATUS_OK;
    scan_options_free(&request.options);
    return status;
}
