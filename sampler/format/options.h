// The one table of options. It drives the library's environment variables, the flags of
// `heapsieve run` and its help. Nothing here allocates or calls the system, so hooks may use it.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_OPTIONS_H
#define HEAPSIEVE_SAMPLER_FORMAT_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HS_OPTION_PREFIX "HEAPSIEVE_"
#define HS_DEFAULT_OUTPUT "heapsieve.%e.%p.heap"

enum { HS_PATH_BYTES = 4096 };

extern const char *const hs_report_formats[]; // ends with NULL

struct hs_settings {
    uint64_t interval; // bytes, HS_INTERVAL_AUTO or HS_INTERVAL_EXACT
    uint64_t max_rate;
    uint64_t seed;
    uint64_t depth;
    uint64_t python_depth; // in a thread that has run Python
    uint64_t max_size_bytes;
    uint64_t report; // a bit for each of hs_report_formats
    uint64_t min_lifetime_ns;
    uint64_t run_id;
    uint64_t only_pid; // if not zero, no other process is profiled
    bool has_default_rate;
    bool seeded;
    bool enabled;
    bool children;
    bool live;
    bool mmap;
    bool python;
    bool uses_libunwind;
    bool scans_at_exit;
    char output[HS_PATH_BYTES];
};

// A piece of a string, which need not end in NUL.
struct hs_span {
    const char *text;
    size_t bytes;
};

struct hs_option {
    const char *name;     // after HS_OPTION_PREFIX; the flag is this in lower case, with dashes
    const char *value;    // what help calls the value, such as "SIZE"
    const char *fallback; // the default, as a user would type it
    const char *expected; // completes "... is not"
    const char *example;  // completes "Try ..."
    const char *help;     // NULL for an option that heapsieve sets for itself
    bool (*parse)(struct hs_span value, struct hs_settings *settings);
};
extern const struct hs_option hs_options[]; // ends with a NULL name

// Gives every option its default.
void hs_settings_init(struct hs_settings *settings);

// Finds an option by its name without the prefix, or returns NULL.
const struct hs_option *hs_option_find(const char *name, size_t bytes);

// Sets one option from what a user typed; blank text means the default. Returns false, and
// changes nothing, if the value is bad.
bool hs_option_set(const struct hs_option *option, const char *value, struct hs_settings *settings);

// False also for NULL, and for what is no switch.
bool hs_is_switched_on(const char *text);

// False also for NULL.
bool hs_is_exact_interval(const char *text);

// Reads a size such as "524288", "512k", "512 KiB" or "0.5MB". Units are powers of 1024.
bool hs_parse_size(const char *text, uint64_t *bytes);

#endif
