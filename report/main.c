// The heapsieve command: picks a subcommand.
#include "report/base/error.h"
#include "report/base/memory.h"
#include "report/commands/commands.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a program, and profile it and its children", command_run},
    {"attach", "start profiling a process that is already running", command_attach},
    {"detach", "end that, and leave a finished profile", command_detach},
    {"report", "show where a profile's memory went", command_report},
    {"stats", "show memory over time, and by epoch, thread, size and lifetime", command_stats},
    {"top", "watch the sites of a running process", command_top},
    {"leaks", "name the sites that keep growing", command_leaks},
    {"scan", "say what is lost and what holds the rest, in any running process or a core",
     command_scan},
    {"diff", "show what changed between two runs, or fail if memory grew", command_diff},
    {"snapshot", "save a profile with its names inside, to read anywhere", command_snapshot},
    {"control", "start or stop sampling in a running process, or mark an epoch", command_control},
    {"serve", "serve directories of profiles to Prometheus, pprof and browsers", command_serve},
    {"prune", "delete old profiles of processes that have ended", command_prune},
};

static int print_usage(FILE *out, int status) {
    fputs("heapsieve, a sampling heap profiler\n\nUsage: heapsieve COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\nStart with:  heapsieve run -- PROGRAM [ARGUMENT...]\n"
          "        or:  heapsieve attach PID --for 30s\n"
          "See also:    heapsieve COMMAND --help, heapsieve --version\n",
          out);
    return status;
}

static int dispatch(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0) return commands[i].run(argc, argv);
    complain("%s is not a command. See `heapsieve --help`.", argv[0]);
    return STATUS_BAD_INPUT;
}

int main(int argc, char **argv) {
    if (argc < 2) return print_usage(stderr, STATUS_BAD_INPUT);
    if (strcmp(argv[1], "--version") == 0) {
        puts("heapsieve " HEAPSIEVE_VERSION);
        return STATUS_OK;
    }
    if (strcmp(argv[1], "help") != 0 && strcmp(argv[1], "--help") != 0 &&
        strcmp(argv[1], "-h") != 0)
        return dispatch(argc - 1, argv + 1);
    if (argc == 2) return print_usage(stdout, STATUS_OK);
    char help[] = "--help";
    return dispatch(2, (char *[]){argv[2], help, NULL});
}
