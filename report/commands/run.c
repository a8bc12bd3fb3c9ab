// heapsieve run: profiles a process tree.
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/model/merge.h"
#include "report/render/formats.h"
#include "report/render/text/page.h"
#include "report/run/child.h"
#include "report/run/destination.h"
#include "report/run/environment.h"
#include "report/run/preflight.h"
#include "report/snapshot/save.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

// A flag only sets its variable, which thus overrides the one that we were given.
static bool set_option(const struct flag *flag, const char *value, void *settings) {
    const struct hs_option *option = flag->data;
    char *label = text_format("--%s ", flag->name);
    bool good = environment_check(option, label, value, settings);
    if (good) environment_set(option->name, value);
    free(label);
    return good;
}

static struct flag flag_for(const struct hs_option *option, struct string_pool *strings) {
    char *name = text_copy(option->name);
    for (char *c = name; *c; c++) *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    char *help = text_format("%s (default: %s)", option->help, option->fallback);
    struct flag flag = {.name = intern(strings, name),
                        .letter = strcmp(name, "output") == 0 ? 'o' : '\0',
                        .value = option->value,
                        .help = intern(strings, help),
                        .apply = set_option,
                        .data = option};
    free(help);
    free(name);
    return flag;
}

static int parse_run_flags(int argc, char **argv, int *status) {
    struct string_pool strings = {0};
    VECTOR(struct flag) flags = {0};
    for (const struct hs_option *option = hs_options; option->name; option++)
        if (option->help) PUSH(flags, flag_for(option, &strings));
    struct usage usage = {
        "[FLAG...] [--] PROGRAM [ARGUMENT...]",
        "Profiles a program and its children, passing on its input, output, signals and exit "
        "status. Each flag is also a variable: --max-rate is HEAPSIEVE_MAX_RATE.",
        flags.items, flags.count, true};
    struct hs_settings scratch = {0};
    int first = parse_flags(&usage, argc, argv, &scratch, status);
    free(flags.items);
    string_pool_free(&strings);
    return first;
}

static void put_summary(const struct targets *targets) {
    struct model model;
    if (model_load(&model, targets))
        render_summary(
            stderr, &model,
            &(struct render_options){.view = VIEW_PEAK, .columns = terminal_columns(stderr)});
    model_free(&model);
}

static void put_next_command(char *arguments) {
    char *self = text_quoted(program_invocation_name);
    char *command = text_format("%s report %s", self, arguments);
    char *printable = text_printable(command);
    fprintf(stderr, "Next: %s\n", printable);
    free(printable);
    free(command);
    free(self);
    free(arguments);
}

static void conclude(const char *program, struct ending ending,
                     const struct destination *destination, const struct targets *targets) {
    if (ending.signal)
        complain("%s was killed by signal %d (%s)", program, ending.signal,
                 strsignal(ending.signal));
    if (!ending.all_ended)
        complain("%s left processes running, whose profiles will go on growing", program);
    if (!targets->paths.count) {
        complain("%s left no profile. Only a program that loads the library leaves one, "
                 "and with --live 0 only if it exits.",
                 program);
    } else {
        snapshot_in_place(targets, ending.signal);
        put_summary(targets);
        put_next_command(destination_arguments(destination, targets, ending.all_ended));
    }
}

static int run(char **program) {
    struct hs_settings settings;
    struct destination destination = {0};
    struct ending ending = {.status = STATUS_BAD_INPUT};
    const char *library;
    if (environment_read(&settings) && preflight(program[0], &library) &&
        environment_preload(library) &&
        destination_prepare(&destination, settings.output, program[0])) {
        struct targets targets = {.run_id = environment_new_run(), .needs_header = true};
        ending = child_run(program, NULL);
        destination_collect(&destination, ending.all_ended, &targets);
        if (ending.started) conclude(program[0], ending, &destination, &targets);
        targets_free(&targets);
    }
    destination_free(&destination);
    return child_imitate(ending);
}

int command_run(int argc, char **argv) {
    int status, first = parse_run_flags(argc, argv, &status);
    if (!first) return status;
    if (first < argc) return run(argv + first);
    complain("run needs a program, as in: heapsieve run -- ls -l");
    return STATUS_BAD_INPUT;
}
