// heapsieve attach and detach: profile a process that is already running, and end that.
#include "sampler/format/attach.h"
#include "report/analyse/pools.h"
#include "report/attach/service.h"
#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/commands/commands.h"
#include "report/commands/option_flags.h"
#include "report/commands/output.h"
#include "report/model/merge.h"
#include "report/run/destination.h"
#include "report/run/environment.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_NS = SECOND_NS / 10 };

struct request {
    uint64_t wait_ns; // zero without --for
    struct service service;
    struct destination destination;
    char *program; // the process's name, which it takes with it when it ends
};

static bool set_wait(const struct flag *flag, const char *value, void *data) {
    return parse_duration(flag, value, &((struct request *)data)->wait_ns);
}

static const struct flag children_flag = CHILDREN_FLAG(struct request, service.wants_descendants);

static struct flag output_flag(struct string_pool *strings, const char *help) {
    struct flag flag = option_flag(hs_option_find("OUTPUT", strlen("OUTPUT")), strings);
    flag.help = help;
    return flag;
}

static int parse_attach_flags(int argc, char **argv, struct request *request, int *status) {
    struct string_pool strings = {0};
    VECTOR(struct flag) flags = {0};
    PUSH(flags, (struct flag){"for", 0, "TIME",
                              "wait this long, such as 30s or 10m; then detach and report",
                              set_wait, NULL});
    PUSH(flags, children_flag);
    PUSH(flags, output_flag(&strings, "profile's path or directory: %e program, %p pid, %t time, "
                                      "%h host (default: on the process's tmpfs)"));
    for (const struct hs_option *option = hs_options; option->name; option++) {
        if (!option->help || strcmp(option->name, "OUTPUT") == 0 ||
            strcmp(option->name, "LIVE") == 0)
            continue;
        struct flag flag = option_flag(option, &strings);
        if (strcmp(option->name, "CHILDREN") == 0) {
            flag.name = "forks";
            flag.help = "0 does not follow later forks, as run's --children 0 (default: 1)";
        }
        PUSH(flags, flag);
    }
    struct usage usage = {
        "[FLAG...] PID",
        "Starts profiling a running process, and returns once it is sampled. Every other command "
        "then works on its pid, until `heapsieve detach PID`. Exits with 2 if the process is "
        "refused, and with 1 if only some of its descendants are.",
        flags.items, flags.count, false};
    int first = parse_flags(&usage, argc, argv, request, status);
    free(flags.items);
    string_pool_free(&strings);
    return first;
}

static bool take_pid(struct request *request, const char *command, char **operands) {
    const char *text = operands[0];
    if (!text || operands[1])
        return complain("%s takes one pid, as in: heapsieve %s 1234%s", command, command,
                        request->service.wants_descendants ? " --children" : "");
    size_t digits = strspn(text, "0123456789");
    uint32_t pid = digits <= 9 && !text[digits] ? (uint32_t)strtoul(text, NULL, 10) : 0;
    if (!pid) return complain("%s is not a pid. `pgrep NAME` finds one.", text);
    if (proc_has_ended(pid)) return complain("process %" PRIu32 " is not running", pid);
    request->service.pid = pid;
    request->program = proc_name(pid);
    return true;
}

static bool take_settings(struct request *request, struct hs_settings *settings) {
    if (!environment_read(settings)) return false;
    if (strcmp(settings->output, HS_DEFAULT_OUTPUT) == 0) return true;
    if (!destination_name(&request->destination, settings->output)) return false;
    request->service.output =
        (struct named_output){getenv(HS_OPTION_PREFIX "OUTPUT"), request->destination.directory};
    return true;
}

static int status_of(const struct service *service, size_t done) {
    return !service->refused ? STATUS_OK : done ? STATUS_PARTLY_DONE : STATUS_BAD_INPUT;
}

static char *pid_arguments(const struct service *service) {
    return text_format("%" PRIu32 "%s", service->pid,
                       service->wants_descendants ? " --children" : "");
}

static void put_profiles(FILE *out, const struct targets *profiles) {
    char *arguments = NULL;
    for (size_t i = 0; i < profiles->paths.count; i++) {
        const char *path = profiles->paths.items[i];
        char *quoted = text_quoted(path);
        text_append(&arguments, "%s%s%s", i ? " " : "", path[0] == '-' ? "./" : "", quoted);
        free(quoted);
    }
    if (arguments) put_next_command(out, "report", arguments);
}

// The signals that end a wait early. Under nohup a hangup is not one.
static sigset_t block_endings(void) {
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGQUIT);
    sigaddset(&endings, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return endings;
}

static void unblock_endings(const sigset_t *endings) {
    while (sigtimedwait(endings, NULL, &(struct timespec){0}) > 0) continue;
    sigprocmask(SIG_UNBLOCK, endings, NULL);
}

static void wait_out(const struct request *request, const sigset_t *endings) {
    const struct service *service = &request->service;
    uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC), passed_ns = 0;
    while (
        passed_ns < request->wait_ns &&
        (service->attached.count ? service_is_sampled(service) : !proc_has_ended(service->pid))) {
        progress_show_wait("sampling until Ctrl-C or the end", passed_ns, request->wait_ns);
        uint64_t left_ns = request->wait_ns - passed_ns;
        struct timespec tick = {.tv_nsec = left_ns < TICK_NS ? (long)left_ns : TICK_NS};
        if (sigtimedwait(endings, NULL, &tick) > 0) break;
        passed_ns = clock_now_ns(CLOCK_MONOTONIC) - start_ns;
    }
    progress_end();
}

static bool put_report(const struct targets *profiles) {
    if (!profiles->paths.count)
        return complain("the profile is gone, so there is nothing to report");
    struct model model;
    bool done = model_load(&model, profiles);
    if (done) pass_over_pools(&model, NULL);
    done = done && write_to_stdout((struct rendering){formats, &model, {.view = VIEW_PEAK}});
    model_free(&model);
    return done;
}

// What was being profiled before we came is reported too, and left as it is.
static bool conclude(struct request *request, const sigset_t *endings) {
    struct service *service = &request->service;
    struct targets profiles = {0};
    if (service->attached.count) service_detach(service);
    bool done = harvest_finish(&service->harvest, service->output, request->program, &profiles);
    unblock_endings(endings);
    struct targets all = {0};
    for (size_t i = 0; i < profiles.paths.count; i++) {
        done &= targets_add(&all, profiles.paths.items[i]);
        if (done) all.pids.items[all.paths.count - 1] = profiles.pids.items[i];
    }
    if (service->already)
        (service->wants_descendants ? targets_add_family : targets_add_process)(&all, service->pid);
    all.unprofiled.count = 0;
    done = done && put_report(&all);
    put_profiles(stderr, &profiles);
    targets_free(&all);
    targets_free(&profiles);
    return done;
}

static int attach(struct request *request, struct hs_settings *settings, const char *library) {
    struct service *service = &request->service;
    settings->run_id = environment_new_run();
    service->out = request->wait_ns ? stderr : stdout;
    signal(SIGPIPE, SIG_IGN); // so that a closed pipe does not leave the work half done
    sigset_t endings = {0};
    if (request->wait_ns) endings = block_endings();
    service_attach(service, library, settings);
    size_t done = service->attached.count + service->already;
    if (done && request->wait_ns) {
        wait_out(request, &endings);
        if (!conclude(request, &endings)) return STATUS_BAD_INPUT;
    } else if (done) {
        if (harvest_would_move(&service->harvest, service->output) && service->output.pattern)
            complain(
                "the process cannot write in \"%s\". To have its profile there, give the same -o "
                "to `heapsieve detach`.",
                service->output.directory);
        put_next_command(stdout, "report", pid_arguments(service));
        if (service->attached.count) put_next_command(stdout, "detach", pid_arguments(service));
    }
    return status_of(service, done);
}

static void request_free(struct request *request) {
    service_free(&request->service);
    destination_free(&request->destination);
    free(request->program);
}

int command_attach(int argc, char **argv) {
    struct request request = {0};
    struct hs_settings settings;
    int status, first = parse_attach_flags(argc, argv, &request, &status);
    if (first && take_pid(&request, "attach", argv + first) && take_settings(&request, &settings) &&
        (settings.live || complain("attach needs a profile on disk. Unset HEAPSIEVE_LIVE."))) {
        char *library = environment_find_library(HS_ATTACH_LIBRARY);
        if (library) status = attach(&request, &settings, library);
        free(library);
    }
    request_free(&request);
    return status;
}

static int detach(struct request *request) {
    struct service *service = &request->service;
    struct targets profiles = {0};
    service->out = stdout;
    signal(SIGPIPE, SIG_IGN);
    service_detach(service);
    bool done = harvest_finish(&service->harvest, service->output, request->program, &profiles);
    put_profiles(stdout, &profiles);
    targets_free(&profiles);
    return done ? status_of(service, service->detached) : STATUS_BAD_INPUT;
}

int command_detach(int argc, char **argv) {
    struct request request = {0};
    struct hs_settings settings;
    struct string_pool strings = {0};
    const struct flag flags[] = {
        children_flag,
        output_flag(&strings, "move the profile to this path or directory, with its names inside")};
    const struct usage usage = {
        "[FLAG...] PID",
        "Ends `heapsieve attach` for a process and the forks that were followed, and leaves a "
        "finished profile. One that lies in a container is moved to the current directory.",
        flags, COUNT_OF(flags), false};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first && take_pid(&request, "detach", argv + first) && take_settings(&request, &settings))
        status = detach(&request);
    request_free(&request);
    string_pool_free(&strings);
    return status;
}
