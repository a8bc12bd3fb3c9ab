#include "sampler/format/options.h"

#include "sampler/format/layout.h"
#include "sampler/format/scan.h"

#include <string.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

enum { HOUR_MS = 3600 * 1000 };

const char *const hs_report_formats[] = {"text", "json", "pprof", "folded", "svg", "html", NULL};

// These stand in for <ctype.h>, which follows the host's locale.
static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static struct hs_span after(struct hs_span span, size_t bytes) {
    return (struct hs_span){span.text + bytes, span.bytes - bytes};
}

static struct hs_span trim(struct hs_span span) {
    while (span.bytes && is_space(span.text[0])) span = after(span, 1);
    while (span.bytes && is_space(span.text[span.bytes - 1])) span.bytes--;
    return span;
}

static struct hs_span span_of(const char *text) {
    return trim((struct hs_span){text, strlen(text)});
}

static bool is_word(struct hs_span span, const char *word) {
    for (size_t i = 0; i < span.bytes; i++)
        if (lower(span.text[i]) != word[i]) return false;
    return word[span.bytes] == '\0';
}

// Consumes the leading digits. Fails if there are none, or too many.
static bool take_number(struct hs_span *span, uint64_t *number) {
    size_t before = span->bytes;
    for (*number = 0; span->bytes && is_digit(span->text[0]); *span = after(*span, 1))
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, span->text[0] - '0', number))
            return false;
    return span->bytes < before;
}

static bool read_number(struct hs_span span, uint64_t least, uint64_t most, uint64_t *result) {
    uint64_t number;
    if (!take_number(&span, &number) || span.bytes || number < least || number > most) return false;
    *result = number;
    return true;
}

// Returns the unit's bytes, or zero if it is no unit.
static uint64_t read_unit(struct hs_span span) {
    if (!span.bytes || is_word(span, "b") || is_word(span, "bytes")) return 1;
    struct hs_span rest = after(span, 1);
    if (rest.bytes && !is_word(rest, "b") && !is_word(rest, "i") && !is_word(rest, "ib")) return 0;
    for (unsigned power = 1; power <= 4; power++)
        if (lower(span.text[0]) == "kmgt"[power - 1]) return UINT64_C(1) << (10 * power);
    return 0;
}

static bool read_size(struct hs_span span, uint64_t least, uint64_t most, uint64_t *result) {
    uint64_t whole = 0, millionths = 0;
    bool starts_with_point = span.bytes > 1 && span.text[0] == '.' && is_digit(span.text[1]);
    if (!starts_with_point && !take_number(&span, &whole)) return false;
    bool has_point = span.bytes && span.text[0] == '.';
    if (has_point) {
        span = after(span, 1);
        for (uint64_t place = 100000; span.bytes && is_digit(span.text[0]); place /= 10) {
            millionths += place * (uint64_t)(span.text[0] - '0');
            span = after(span, 1);
        }
    }
    // "524.288" is a thousands separator to some, and half a byte is nothing to anyone.
    uint64_t unit = read_unit(trim(span)), bytes;
    if (!unit || (has_point && unit == 1) || __builtin_mul_overflow(whole, unit, &bytes) ||
        __builtin_add_overflow(bytes, millionths * unit / 1000000, &bytes))
        return false;
    if (bytes < least || bytes > most) return false;
    *result = bytes;
    return true;
}

static bool read_switch(struct hs_span span, bool *result) {
    static const char words[][6] = {"0", "1", "off", "on", "false", "true", "no", "yes"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (!is_word(span, words[i])) continue;
        *result = i % 2;
        return true;
    }
    return false;
}

static bool parse_output(struct hs_span value, struct hs_settings *settings) {
    if (value.bytes >= sizeof settings->output) return false;
    for (size_t i = 0; i < value.bytes; i++)
        if (value.text[i] == '%' && (++i == value.bytes || !strchr("epth%", value.text[i])))
            return false;
    memcpy(settings->output, value.text, value.bytes);
    settings->output[value.bytes] = '\0';
    return true;
}

static bool parse_interval(struct hs_span value, struct hs_settings *settings) {
    bool exact = is_word(value, "exact");
    if (!exact && !is_word(value, "auto"))
        return read_size(value, 1, HS_MOST_INTERVAL_BYTES, &settings->interval);
    settings->interval = exact ? HS_INTERVAL_EXACT : HS_INTERVAL_AUTO;
    return true;
}

static bool parse_max_rate(struct hs_span value, struct hs_settings *settings) {
    bool is_default = is_word(value, "auto");
    if (!is_default && !read_number(value, 1, 10000000, &settings->max_rate)) return false;
    if (is_default) settings->max_rate = 8000;
    settings->has_default_rate = is_default;
    return true;
}

static bool parse_seed(struct hs_span value, struct hs_settings *settings) {
    bool random = is_word(value, "random");
    if (!random && !read_number(value, 0, UINT64_MAX, &settings->seed)) return false;
    settings->seeded = !random;
    return true;
}

static bool parse_depth(struct hs_span value, struct hs_settings *settings) {
    bool is_default = is_word(value, "auto");
    if (!is_default && !read_number(value, 1, HS_MAX_DEPTH, &settings->depth)) return false;
    if (is_default) settings->depth = 128;
    settings->python_depth = is_default ? 512 : settings->depth;
    return true;
}

static bool parse_unwinder(struct hs_span value, struct hs_settings *settings) {
    if (!is_word(value, "libunwind") && !is_word(value, "cached")) return false;
    settings->uses_libunwind = is_word(value, "libunwind");
    return true;
}

static bool parse_max_size(struct hs_span value, struct hs_settings *settings) {
    return read_size(value, MIB, 16 * GIB, &settings->max_size_bytes);
}

static bool parse_enabled(struct hs_span value, struct hs_settings *settings) {
    return read_switch(value, &settings->enabled);
}

// "pid:N" is what the first process makes of "0", for the programs that it starts.
static bool parse_children(struct hs_span value, struct hs_settings *settings) {
    if (value.bytes < 4 || memcmp(value.text, "pid:", 4) != 0)
        return read_switch(value, &settings->children);
    if (!read_number(after(value, 4), 1, INT32_MAX, &settings->only_pid)) return false;
    settings->children = false;
    return true;
}

static bool parse_live(struct hs_span value, struct hs_settings *settings) {
    return read_switch(value, &settings->live);
}

static bool parse_min_lifetime(struct hs_span value, struct hs_settings *settings) {
    uint64_t number;
    if (!take_number(&value, &number) || number > HOUR_MS) return false;
    value = trim(value);
    uint64_t unit_ms = is_word(value, "ms")                           ? 1
                       : is_word(value, "s") || !value.bytes          ? 1000
                       : is_word(value, "m") || is_word(value, "min") ? 60000
                       : is_word(value, "h")                          ? HOUR_MS
                                                                      : 0;
    if (!unit_ms || number * unit_ms > HOUR_MS) return false;
    settings->min_lifetime_ns = number * unit_ms * 1000000;
    return true;
}

static bool parse_mmap(struct hs_span value, struct hs_settings *settings) {
    return read_switch(value, &settings->mmap);
}

static bool parse_python(struct hs_span value, struct hs_settings *settings) {
    return read_switch(value, &settings->python);
}

static uint64_t format_bit(struct hs_span name) {
    for (unsigned i = 0; hs_report_formats[i]; i++)
        if (is_word(name, hs_report_formats[i])) return UINT64_C(1) << i;
    return 0;
}

static bool parse_report(struct hs_span value, struct hs_settings *settings) {
    uint64_t formats = 0;
    if (is_word(value, "none")) value.bytes = 0;
    while (value.bytes) {
        const char *comma = memchr(value.text, ',', value.bytes);
        size_t bytes = comma ? (size_t)(comma - value.text) : value.bytes;
        uint64_t bit = format_bit(trim((struct hs_span){value.text, bytes}));
        if (!bit) return false;
        formats |= bit;
        value = after(value, comma ? bytes + 1 : bytes);
    }
    settings->report = formats;
    return true;
}

static bool parse_run_id(struct hs_span value, struct hs_settings *settings) {
    uint64_t id;
    if (!take_number(&value, &id) || (value.bytes && !is_word(value, HS_SCAN_SUFFIX))) return false;
    settings->run_id = id;
    settings->scans_at_exit = value.bytes;
    return true;
}

const struct hs_option hs_options[] = {
    {"OUTPUT", "PATH", HS_DEFAULT_OUTPUT, "a path whose only patterns are %e, %p, %t, %h and %%",
     "app.%p.heap", "profile's path or directory: %e program, %p pid, %t time, %h host",
     parse_output},
    {"INTERVAL", "SIZE", "auto", "auto, exact or a size from 1 to 1G", "512K",
     "mean bytes between samples, or auto, or exact for every block", parse_interval},
    {"MAX_RATE", "N", "auto", "auto or a whole number from 1 to 10000000", "1000",
     "a budget of samples a second, which lets the interval pass 512K", parse_max_rate},
    {"SEED", "N", "random", "a whole number", "1",
     "with a fixed interval, makes a single-threaded run repeat", parse_seed},
    {"DEPTH", "N", "auto", "auto or a whole number from 1 to 1024", "256",
     "frames kept of each stack; auto is 128, or 512 in Python", parse_depth},
    {"UNWINDER", "NAME", "cached", "cached or libunwind", "libunwind",
     "libunwind takes the stacks slowly, for a second opinion", parse_unwinder},
    {"MAX_SIZE", "SIZE", "64M", "a size from 1M to 16G", "256M",
     "bound on the profile and the profiler's tables", parse_max_size},
    {"ENABLED", "SWITCH", "1", "a switch", "1 or 0", "0 starts with sampling off", parse_enabled},
    {"CHILDREN", "SWITCH", "1", "a switch", "1 or 0", "0 profiles the first process only",
     parse_children},
    {"LIVE", "SWITCH", "1", "a switch", "1 or 0", "0 records in memory and writes the file at exit",
     parse_live},
    {"MIN_LIFETIME", "TIME", "0", "a whole number of ms, s or m, up to an hour", "500ms",
     "a small process that succeeds within this time leaves no profile", parse_min_lifetime},
    {"MMAP", "SWITCH", "0", "a switch", "1 or 0",
     "1 also records the program's own anonymous mappings", parse_mmap},
    {"PYTHON", "SWITCH", "1", "a switch", "1 or 0", "0 leaves Python's frames and pools alone",
     parse_python},
    {"REPORT", "FORMATS", "none", "a list of text, html, svg, json, pprof and folded", "text,pprof",
     "reports to write beside the profile at exit", parse_report},
    {"RUN_ID", "N", "0", "a whole number", "leaving it unset", NULL, parse_run_id},
    {0},
};

void hs_settings_init(struct hs_settings *settings) {
    settings->seed = settings->only_pid = 0;
    for (const struct hs_option *option = hs_options; option->name; option++)
        hs_option_set(option, "", settings);
}

const struct hs_option *hs_option_find(const char *name, size_t bytes) {
    for (const struct hs_option *option = hs_options; option->name; option++)
        if (strlen(option->name) == bytes && memcmp(option->name, name, bytes) == 0) return option;
    return NULL;
}

bool hs_option_set(const struct hs_option *option, const char *value,
                   struct hs_settings *settings) {
    struct hs_span span = span_of(value);
    return option->parse(span.bytes ? span : span_of(option->fallback), settings);
}

bool hs_parse_size(const char *text, uint64_t *bytes) {
    return read_size(span_of(text), 0, UINT64_MAX, bytes);
}

bool hs_is_switched_on(const char *text) {
    bool is_on = false;
    return text && read_switch(span_of(text), &is_on) && is_on;
}

bool hs_is_exact_interval(const char *text) {
    return text && is_word(span_of(text), "exact");
}
