#include "report/commands/flags.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/memory.h"
#include "report/base/text.h"
#include "report/base/times.h"
#include "report/render/text/page.h"
#include "sampler/format/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

// getopt_long returns this plus the flag's index for a long flag.
enum { FIRST_LONG = 256, HELP_INDENT = 24 };

static void print_help(const struct usage *usage, const char *command) {
    printf("Usage: heapsieve %s %s\n\n", command, usage->synopsis);
    struct page page = {stdout, DEFAULT_COLUMNS, 0};
    page_paragraph(&page, "", usage->description);
    page_gap(&page);
    for (size_t i = 0; i < usage->flag_count; i++) {
        const struct flag *flag = &usage->flags[i];
        char *label = flag->letter ? text_format("  -%c, ", flag->letter) : text_copy("  ");
        text_append(&label, "--%s %s", flag->name, flag->value ? flag->value : "");
        char *padded = text_format("%-*s ", HELP_INDENT - 1, label);
        page_paragraph(&page, padded, flag->help);
        free(padded);
        free(label);
    }
}

static const struct flag *flag_of(const struct usage *usage, int code) {
    if (code >= FIRST_LONG) return &usage->flags[code - FIRST_LONG];
    for (size_t i = 0; i < usage->flag_count; i++)
        if (code && usage->flags[i].letter == code) return &usage->flags[i];
    return NULL;
}

static bool apply(const struct usage *usage, int code, char **argv, void *request) {
    const struct flag *flag = flag_of(usage, code == ':' || code == '?' ? optopt : code);
    if (!flag) {
        char letter[] = {'-', (char)optopt, '\0'};
        return complain("%s has no flag %s. See `heapsieve %s --help`.", argv[0],
                        optopt ? letter : argv[optind - 1], argv[0]);
    }
    if (code == ':') return complain("--%s needs a value: %s", flag->name, flag->value);
    if (code == '?') return complain("--%s takes no value", flag->name);
    return flag->apply(flag, optarg, request);
}

int parse_flags(const struct usage *usage, int argc, char **argv, void *request, int *status) {
    struct option *options = zeroed(usage->flag_count + 2, sizeof *options);
    char *letters = text_copy(usage->stops_at_operand ? "+:h" : ":h");
    for (size_t i = 0; i < usage->flag_count; i++) {
        const struct flag *flag = &usage->flags[i];
        options[i] = (struct option){flag->name, flag->value ? required_argument : no_argument,
                                     NULL, FIRST_LONG + (int)i};
        if (flag->letter) text_append(&letters, "%c%s", flag->letter, flag->value ? ":" : "");
    }
    options[usage->flag_count] = (struct option){"help", no_argument, NULL, 'h'};
    int code;
    do code = getopt_long(argc, argv, letters, options, NULL);
    while (code != -1 && code != 'h' && apply(usage, code, argv, request));
    free(letters);
    free(options);
    if (code == 'h') print_help(usage, argv[0]);
    *status = code == 'h' ? STATUS_OK : STATUS_BAD_INPUT;
    return code == -1 ? optind : 0;
}

bool parse_view(const struct flag *flag, const char *value, enum view *view) {
    for (*view = 0; *view < VIEW_COUNT; ++*view)
        if (strcasecmp(value, view_names[*view]) == 0) return true;
    return complain(
        "--%s %s is not a view. Try peak, live, total, temporary, mapped or mapped_peak.",
        flag->name, value);
}

bool set_measure(const struct flag *flag, const char *value, void *request) {
    enum measure *measure = (void *)((char *)request + *(const size_t *)flag->data);
    for (*measure = 0; *measure < MEASURES; ++*measure)
        if (strcasecmp(value, measure_names[*measure]) == 0) return true;
    return complain("--%s %s is not a measure. Try bytes or count.", flag->name, value);
}

bool parse_top(const struct flag *flag, const char *value, size_t *top) {
    bool is_number = !value[strspn(value, "0123456789")];
    *top = strcasecmp(value, "all") == 0 ? SIZE_MAX : is_number ? strtoul(value, NULL, 10) : 0;
    return *top || complain("--%s %s is not a number of sites. Try 20, or all.", flag->name, value);
}

bool parse_duration(const struct flag *flag, const char *value, uint64_t *ns) {
    enum { YEAR_SECONDS = 365 * 86400 };
    char *unit;
    double seconds = strtod(value, &unit);
    if (*unit && !read_duration(value, &seconds)) seconds = 0;
    if (!(seconds >= 1e-3 && seconds <= YEAR_SECONDS))
        return complain("--%s %s is not a time from 1ms to 365d. Try 30s, 10m or 2h.", flag->name,
                        value);
    *ns = (uint64_t)(seconds * SECOND_NS);
    return true;
}

bool add_function(const struct flag *flag, const char *value, struct string_pool *names) {
    intern(names, value);
    return *value || complain("--%s needs a function's name", flag->name);
}

bool set_colour(const struct flag *flag, const char *value, void *unused) {
    (void)unused;
    static const char *const names[] = {
        [COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never"};
    for (enum colour_choice choice = 0; choice < COUNT_OF(names); choice++) {
        if (strcasecmp(value, names[choice]) != 0) continue;
        choose_colour(choice);
        return true;
    }
    return complain("--%s %s is not a choice. Try auto, always or never.", flag->name, value);
}

bool set_switch(const struct flag *flag, const char *value, void *request) {
    (void)value;
    *(bool *)((char *)request + *(const size_t *)flag->data) = true;
    return true;
}

bool set_process_filter(const struct flag *flag, const char *value, void *request) {
    struct process_filter *filter = (void *)((char *)request + *(const size_t *)flag->data);
    if (!flag->value) {
        filter->needs_running = true;
        return true;
    }
    bool is_start = strcmp(flag->name, "since") == 0;
    uint64_t now_ns = clock_now_ns(CLOCK_REALTIME);
    *(is_start ? &filter->since : &filter->until) = value;
    if (!read_moment(value, now_ns, is_start ? &filter->since_unix_ns : &filter->until_unix_ns))
        return complain("--%s %s is not a time. Try 10m or 2h for so long ago, 14:30, yesterday, "
                        "or 2026-03-01T14:30.",
                        flag->name, value);
    if (filter->since_unix_ns > now_ns + SECOND_NS)
        return complain("--since %s is in the future. Give the day too, as in 'yesterday 14:30'.",
                        value);
    return !filter->until || filter->since_unix_ns <= filter->until_unix_ns ||
           complain("--since %s is later than --until %s. Swap them.", filter->since,
                    filter->until);
}

static uint64_t *number_of(const struct flag *flag, void *request) {
    return (uint64_t *)((char *)request + *(const size_t *)flag->data);
}

bool set_age(const struct flag *flag, const char *value, void *request) {
    double seconds = 0;
    bool is_read = strcmp(value, "0") == 0 || read_duration(value, &seconds);
    if (!is_read || seconds > (double)INT64_MAX / SECOND_NS)
        return complain("--%s %s is not a time with a unit. Try 12h or 30d.", flag->name, value);
    *number_of(flag, request) = (uint64_t)(seconds * SECOND_NS);
    return true;
}

bool set_size(const struct flag *flag, const char *value, void *request) {
    return hs_parse_size(value, number_of(flag, request)) ||
           complain("--%s %s is not a size. Try 500M or 2G.", flag->name, value);
}

bool add_suppressions_file(const struct flag *flag, const char *value,
                           struct suppressions *suppressions) {
    FILE *in = fopen(value, "re");
    if (!in) return complain("--%s %s cannot be read: %s", flag->name, value, strerror(errno));
    char *problem = suppressions_parse(suppressions, in);
    fclose(in);
    bool is_sound = !problem || complain("%s %s", value, problem);
    free(problem);
    return is_sound;
}

bool add_directory(const struct flag *flag, const char *value, directory_list *list) {
    struct stat status;
    if (stat(value, &status) != 0 || !S_ISDIR(status.st_mode))
        return complain("--%s %s is not a directory", flag->name, value);
    PUSH(*list, value);
    return true;
}

bool parse_count(const struct flag *flag, const char *value, uint32_t *count) {
    char *end;
    long long number = strtoll(value, &end, 10);
    *count = (uint32_t)number;
    return (!*end && number > 0 && number <= UINT32_MAX) ||
           complain("--%s %s is not a whole number above zero", flag->name, value);
}
