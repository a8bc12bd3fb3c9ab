// heapsieve top: a live view of a running process's sites.
#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/commands/commands.h"
#include "report/commands/flags.h"
#include "report/top/screen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PLAIN_COLUMNS = 120, PLAIN_LINES = 30 };

struct request {
    enum top_order order; // ORDER_COUNT until one is chosen
    enum measure measure;
    uint64_t delay_ns;
    uint32_t count; // or zero
    directory_list symbols;
    bool wants_descendants;
    bool blames_pools;
};

static bool set_order(const struct flag *flag, const char *value, void *data) {
    for (enum top_order order = 0; order < ORDER_COUNT; order++) {
        if (!*value || strncasecmp(value, order_names[order], strlen(value)) != 0) continue;
        ((struct request *)data)->order = order;
        return true;
    }
    return complain("--%s %s is not an order. Try live, allocation or growth.", flag->name, value);
}

static bool set_delay(const struct flag *flag, const char *value, void *data) {
    char *end;
    double seconds = strtod(value, &end);
    if ((*end && strcmp(end, "s") != 0) || !(seconds >= 0.01 && seconds <= 3600))
        return complain("--%s %s is not from 0.01 to 3600 seconds", flag->name, value);
    ((struct request *)data)->delay_ns = (uint64_t)(seconds * SECOND_NS);
    return true;
}

static bool set_count(const struct flag *flag, const char *value, void *data) {
    return parse_count(flag, value, &((struct request *)data)->count);
}

static bool add_symbols(const struct flag *flag, const char *value, void *data) {
    return add_directory(flag, value, &((struct request *)data)->symbols);
}

static const struct flag flags[] = {
    {"sort", 0, "ORDER", "live (the default), allocation or growth", set_order, NULL},
    MEASURE_FLAG(struct request,
                 "show sizes or numbers of allocations, for which the default order is allocation"),
    {"delay", 'd', "SECONDS", "the time between refreshes (default: 1)", set_delay, NULL},
    {"count", 0, "N", "end after this many tables (default: 1 without a terminal)", set_count,
     NULL},
    BLAME_POOLS_FLAG(struct request),
    {"symbols", 0, "DIR", SYMBOLS_HELP, add_symbols, NULL},
    CHILDREN_FLAG(struct request, wants_descendants),
};

static const struct usage usage = {
    "[FLAG...] PID",
    "Shows a running process's sites as they change: live bytes, and bytes allocated and gained a "
    "second. The keys l, a and g sort by each, and q quits.",
    flags, COUNT_OF(flags), false};

static bool print_tables(const struct request *request, struct watch *watch) {
    const struct timespec delay = {(time_t)(request->delay_ns / SECOND_NS),
                                   (long)(request->delay_ns % SECOND_NS)};
    for (uint32_t i = 0; (!i || i < request->count) && watch->model.processes.items->running; i++) {
        nanosleep(&delay, NULL);
        if (!watch_refresh(watch)) return false;
        if (i) putchar('\n');
        put_top(&(struct page){stdout, PLAIN_COLUMNS, 0}, watch, request->order, PLAIN_LINES);
        if (fflush(stdout) != 0) return complain("cannot write the table: %s", strerror(errno));
    }
    return true;
}

static bool top(const struct request *request, char **names) {
    if (!names[0] || names[1]) return complain("top needs the pid of one running process");
    struct watch watch;
    bool done = watch_open(&watch, names[0], request->wants_descendants, request->symbols,
                           request->blames_pools);
    watch.model.measure = request->measure;
    done = done &&
           (screen_open() ? screen_run(&watch, request->order, request->delay_ns, request->count)
                          : print_tables(request, &watch));
    watch_close(&watch);
    return done;
}

int command_top(int argc, char **argv) {
    struct request request = {.order = ORDER_COUNT, .delay_ns = SECOND_NS};
    int status, first = parse_flags(&usage, argc, argv, &request, &status);
    if (request.order == ORDER_COUNT)
        request.order = request.measure == MEASURE_COUNT ? ORDER_ALLOCATION : ORDER_LIVE;
    if (first && top(&request, argv + first)) status = STATUS_OK;
    free((void *)request.symbols.items);
    return status;
}
