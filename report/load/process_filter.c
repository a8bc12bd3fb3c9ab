#include "report/load/process_filter.h"

#include "report/base/clock.h"
#include "report/base/text.h"

#include <stdlib.h>
#include <time.h>

bool began_too_late(const struct process_filter *filter, const struct hs_header *header) {
    return filter->until && header->started_unix_ns > filter->until_unix_ns;
}

bool process_filter_keeps(const struct process_filter *filter, const struct profile_file *file) {
    const struct hs_header *header = &file->profile.header;
    if (filter->needs_running && !file->running && !file->profile.caught_running) return false;
    if (began_too_late(filter, header)) return false;
    return !filter->since || file->running ||
           header->started_unix_ns + header->updated_ns >= filter->since_unix_ns;
}

static void append_moment(char **text, const char *before, uint64_t unix_ns) {
    time_t seconds = (time_t)(unix_ns / SECOND_NS);
    struct tm date;
    char moment[64];
    strftime(moment, sizeof moment, "%Y-%m-%d %H:%M:%S %Z", localtime_r(&seconds, &date));
    text_append(text, " %s %s", before, moment);
}

char *describe_process_filter(const struct process_filter *filter, size_t kept, size_t left_out) {
    bool has_stretch = filter->since || filter->until;
    char *test = text_copy(!filter->needs_running ? "ran"
                           : has_stretch          ? "still runs, and ran"
                                                  : "still runs");
    if (filter->since)
        append_moment(&test, filter->until ? "between" : "after", filter->since_unix_ns);
    if (filter->until)
        append_moment(&test, filter->since ? "and" : "before", filter->until_unix_ns);
    char *text =
        kept
            ? text_format("A process counts only if it %s: %zu of %zu profiles.%s", test, kept,
                          kept + left_out, has_stretch ? " Its figures are of its whole life." : "")
            : text_format("no profile is of a process that %s. Leave out %s to read %s.", test,
                          !has_stretch            ? "--running"
                          : filter->needs_running ? "--running, --since and --until"
                                                  : "--since and --until",
                          left_out > 1 ? "the others" : "the one that there is");
    free(test);
    return text;
}
