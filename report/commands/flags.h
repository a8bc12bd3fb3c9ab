// A command's flags. One table drives both the parsing and --help.
#ifndef HEAPSIEVE_REPORT_COMMANDS_FLAGS_H
#define HEAPSIEVE_REPORT_COMMANDS_FLAGS_H

#include "report/leaks/suppressions.h"
#include "report/load/process_filter.h"
#include "report/model/model.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct flag {
    const char *name;  // without its dashes
    char letter;       // or zero
    const char *value; // what help calls the value, or NULL if it takes none
    const char *help;
    // Complains and returns false if the value is bad.
    bool (*apply)(const struct flag *flag, const char *value, void *request);
    const void *data; // for `apply`
};

struct usage {
    const char *synopsis; // after "heapsieve COMMAND"
    const char *description;
    const struct flag *flags;
    size_t flag_count;
    bool stops_at_operand; // what follows the first operand is not ours
};

// Applies the flags in order. Returns the index in argv of the first operand, having moved the
// operands to the end. Returns zero, and sets the exit status, after --help or a complaint.
int parse_flags(const struct usage *usage, int argc, char **argv, void *request, int *status);

// For an `apply`: reads the name of a view.
bool parse_view(const struct flag *flag, const char *value, enum view *view);

// The `apply` of --measure. It sets the enum at the offset that `data` points to.
bool set_measure(const struct flag *flag, const char *value, void *request);
#define MEASURE_FLAG(request_type, help)                                             \
    {                                                                                \
        "measure", 0, "MEASURE", help ": bytes (the default) or count", set_measure, \
            &(const size_t) {                                                        \
            offsetof(request_type, measure)                                          \
        }                                                                            \
    }

// For an `apply`: reads a number of rows, with SIZE_MAX for "all".
bool parse_top(const struct flag *flag, const char *value, size_t *top);

// For an `apply`: reads a time such as 30s, 10m or 7d.
bool parse_duration(const struct flag *flag, const char *value, uint64_t *ns);

// For an `apply`: adds the value unless it is empty.
bool add_function(const struct flag *flag, const char *value, struct string_pool *names);

// The `apply` of --color, which needs no request.
bool set_colour(const struct flag *flag, const char *value, void *unused);
#define COLOUR_FLAG \
    { "color", 0, "WHEN", "auto (the default), always or never", set_colour, NULL }

// The `apply` of a flag with no value. It sets the bool at the offset that `data` points to.
bool set_switch(const struct flag *flag, const char *value, void *request);

// Likewise for the uint64_t at that offset: a time in nanoseconds, which needs its unit, or
// a size in bytes.
bool set_age(const struct flag *flag, const char *value, void *request);
bool set_size(const struct flag *flag, const char *value, void *request);

#define CHILDREN_FLAG(request_type, member)                                              \
    {                                                                                    \
        "children", 0, NULL, "a pid stands for its running descendants too", set_switch, \
            &(const size_t) {                                                            \
            offsetof(request_type, member)                                               \
        }                                                                                \
    }

// The `apply` of --running, --since and --until. `data` points to the offset of a process_filter.
bool set_process_filter(const struct flag *flag, const char *value, void *request);
#define PROCESS_FILTER_FLAG(request_type, name, value, help)        \
    {                                                               \
        name, 0, value, help, set_process_filter, &(const size_t) { \
            offsetof(request_type, processes)                       \
        }                                                           \
    }
#define PROCESS_FILTER_FLAGS(request_type)                                                     \
    PROCESS_FILTER_FLAG(request_type, "running", NULL, "leave out processes that have ended"), \
        PROCESS_FILTER_FLAG(request_type, "since", "TIME",                                     \
                            "leave out processes that ended before this, such as 10m (ago), "  \
                            "14:30, yesterday or 2026-03-01T14:30"),                           \
        PROCESS_FILTER_FLAG(request_type, "until", "TIME",                                     \
                            "leave out processes that began after this")

#define BLAME_POOLS_FLAG(request_type)                                                           \
    {                                                                                            \
        "blame-pools", 0, NULL, "do not pass over what looks like a pool allocator", set_switch, \
            &(const size_t) {                                                                    \
            offsetof(request_type, blames_pools)                                                 \
        }                                                                                        \
    }

#define SCAN_SUPPRESSIONS_HELP \
    "do not count as lost what a leak:PATTERN line matches; may be repeated"
#define SCAN_LIMIT_HELP \
    "exit with 1 if more than this is lost, such as 0 or 1M; with 2 if it cannot tell"
#define SYMBOLS_HELP "look here too for binaries and debug files; may be repeated"

// For an `apply`: adds the value to the list if it names a directory.
bool add_directory(const struct flag *flag, const char *value, directory_list *list);

// For an `apply`: adds the patterns of the file that the value names.
bool add_suppressions_file(const struct flag *flag, const char *value,
                           struct suppressions *suppressions);

// For an `apply`: reads a whole number above zero.
bool parse_count(const struct flag *flag, const char *value, uint32_t *count);

#endif
