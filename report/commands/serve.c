// heapsieve serve: gives the profiles in some directories to Prometheus, pprof and browsers.
#include "report/base/error.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/serve/http.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

struct request {
    const char *address;
    struct service service;
};

static bool set_address(const struct flag *flag, const char *value, void *data) {
    (void)flag;
    ((struct request *)data)->address = value;
    return true;
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->service.symbols);
}

static bool set_archive(const struct flag *flag, const char *value, void *data) {
    ((struct request *)data)->service.upkeep.archive = value;
    return *value || complain("--%s needs a directory's name", flag->name);
}

static const struct flag flags[] = {
    {"listen", 0, "IP:PORT",
     "where to listen (default: " DEFAULT_ADDRESS "); port 0 takes a free one", set_address, NULL},
    {"max-age", 0, "TIME", "delete ended processes' profiles after this long (default: never)",
     set_age, &(const size_t){offsetof(struct request, service.upkeep.limits.age_ns)}},
    {"max-size", 0, "SIZE", "delete the oldest of those until each directory's profiles fit",
     set_size, &(const size_t){offsetof(struct request, service.upkeep.limits.bytes)}},
    {"archive", 0, "DIR",
     "save here, with its names, the profile of each process that dies abruptly", set_archive,
     NULL},
    {"archive-max-age", 0, "TIME", "as --max-age, for the archive", set_age,
     &(const size_t){offsetof(struct request, service.upkeep.archive_limits.age_ns)}},
    {"archive-max-size", 0, "SIZE", "as --max-size, for the archive", set_size,
     &(const size_t){offsetof(struct request, service.upkeep.archive_limits.bytes)}},
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
};

static const struct usage usage = {
    "[FLAG...] DIR...",
    "Serves the profiles in these directories over HTTP: / lists the processes, /metrics and "
    "/targets are for Prometheus, and /debug/pprof/heap and /debug/pprof/allocs are as Go's.",
    flags, COUNT_OF(flags), false};

static bool add_directories(struct service *service, char **names) {
    if (!*names)
        return complain("serve needs a directory of profiles, as in: heapsieve serve profiles");
    service->fleet.directories = names;
    for (; *names; names++) {
        DIR *directory = opendir(*names);
        if (!directory) return complain("cannot serve %s: %s", *names, strerror(errno));
        closedir(directory);
    }
    return true;
}

static bool serve(struct request *request, char **names) {
    struct listener listener;
    if (!add_directories(&request->service, names) || !listener_open(&listener, request->address) ||
        !service_open(&request->service))
        return false;
    if (!listener.is_loopback)
        complain("there is no password: whoever can reach %s can read the programs' command lines "
                 "and stacks",
                 listener.address);
    return http_serve(&listener, &request->service);
}

int command_serve(int argc, char **argv) {
    struct request request = {.address = DEFAULT_ADDRESS, .service.upkeep = UPKEEP_DEFAULTS};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first && serve(&request, argv + first)) status = STATUS_OK;
    service_close(&request.service);
    return status;
}
