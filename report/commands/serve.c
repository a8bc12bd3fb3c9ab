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

static const struct flag flags[] = {
    {"listen", 0, "IP:PORT",
     "where to listen (default: " DEFAULT_ADDRESS "); port 0 takes a free one", set_address, NULL},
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
    struct request request = {.address = DEFAULT_ADDRESS};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (first && serve(&request, argv + first)) status = STATUS_OK;
    service_close(&request.service);
    return status;
}
