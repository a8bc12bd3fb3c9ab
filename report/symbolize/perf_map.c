#include "report/symbolize/perf_map.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// File times are coarse. A process that was killed may have outlived its last sample by much more.
enum { CLOCK_SLACK_SECONDS = 1, UNSEEN_END_SECONDS = 60 };

static bool take_number(char **text, uint64_t *number) {
    if (!isxdigit((unsigned char)**text)) return false;
    errno = 0;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks && !errno;
}

static void add_line(struct perf_map *map, char *line, size_t bytes) {
    while (bytes && isspace((unsigned char)line[bytes - 1])) bytes--;
    line[bytes] = '\0';
    line += strspn(line, " \t");
    uint64_t start, size;
    if (take_number(&line, &start) && take_number(&line, &size) && *line && start + size > start)
        ranges_add(&map->ranges, start, start + size, string_number(&map->names, line));
}

static void find_reaches(struct perf_map *map) {
    ranges_sort(&map->ranges);
    map->rival_ends = zeroed(map->ranges.count, sizeof *map->rival_ends);
    for (size_t i = 1; i < map->ranges.count; i++) {
        struct range *range = &map->ranges.items[i], before = range[-1];
        uint64_t nearer_end = range->end < before.end ? range->end : before.end;
        bool is_rival = range->owner != before.owner && nearer_end > map->rival_ends[i - 1];
        map->rival_ends[i] = is_rival ? nearer_end : map->rival_ends[i - 1];
        if (before.end > range->end)
            *range = (struct range){range->start, before.end, before.owner, 0};
    }
}

void perf_map_parse(struct perf_map *map, FILE *in) {
    char line[MAX_PERF_LINE_BYTES + 1];
    size_t bytes = 0;
    for (int c; (c = getc_unlocked(in)) != EOF;) {
        if (c != '\n') {
            if (bytes < sizeof line) line[bytes++] = (char)c;
            continue;
        }
        if (bytes < sizeof line) add_line(map, line, bytes);
        bytes = 0;
    }
    find_reaches(map);
}

// Pids are reused, and anyone may write to /tmp.
static bool belongs_to(const struct profile_file *file, const struct stat *status) {
    const struct hs_header *header = &file->profile.header;
    double written = seconds_of_time(status->st_mtim) - (double)header->started_unix_ns / 1e9;
    double latest = (double)header->updated_ns / 1e9 +
                    (header->end == HS_END_NONE ? UNSEEN_END_SECONDS : CLOCK_SLACK_SECONDS);
    return status->st_uid == file->owner && written >= -CLOCK_SLACK_SECONDS &&
           (file->running || written <= latest);
}

void perf_map_load(struct perf_map *map, const struct profile_file *file,
                   const struct search *search) {
    char *path = text_format("%s%s/tmp/perf-%" PRIu32 ".map", search->process,
                             *search->process ? "/root" : "", file->profile.header.pid);
    struct stat status;
    int descriptor = open_regular("", path, O_NOFOLLOW, &status);
    FILE *in = descriptor < 0 ? NULL : allocated(fdopen(descriptor, "r"));
    if (in && belongs_to(file, &status)) {
        if (status.st_size <= MAX_PERF_MAP_BYTES)
            perf_map_parse(map, in);
        else
            complain("%s is over the limit of %d MiB, so JIT code has no names", path,
                     MAX_PERF_MAP_BYTES >> 20);
    }
    if (in) fclose(in);
    free(path);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address) {
    const struct range *range = ranges_last_from(&map->ranges, address);
    if (!range || address >= range->end || address < map->rival_ends[range - map->ranges.items])
        return NULL;
    return map->names.strings.items[range->owner];
}

// The start of ":NUMBER" at the end of a text, or NULL.
static const char *number_before(const char *text, const char *end) {
    const char *digits = end;
    while (digits > text && isdigit((unsigned char)digits[-1])) digits--;
    return digits < end && digits > text && digits[-1] == ':' ? digits - 1 : NULL;
}

static const char *past_v8_tier(const char *name) {
    static const char *const tags[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (starts_with(name, tags[i]))
            return name + strlen(tags[i]) + strspn(name + strlen(tags[i]), "~^+*'");
    return NULL;
}

// A path may hold spaces, and so may a name, as in "get size".
static const char *space_before_file(const char *text) {
    const char *space = strstr(text, " /");
    return space ? space : strrchr(text, ' ');
}

static const char *past_return_type(const char *name) {
    const char *space = strchr(name, ' ');
    if (!space || memchr(name, '(', (size_t)(space - name))) return name;
    size_t bytes = strcspn(space + 1, " (");
    return space[1 + bytes] == '(' && memchr(space + 1, '.', bytes) ? space + 1 : name;
}

struct jit_place perf_map_place(const char *name, struct string_pool *strings) {
    const char *function = past_v8_tier(name);
    if (!function) return (struct jit_place){.function = intern(strings, past_return_type(name))};
    const char *space = space_before_file(function);
    const char *column = space ? number_before(space, space + strlen(space)) : NULL;
    const char *line = column ? number_before(space, column) : NULL;
    if (!line) return (struct jit_place){.function = intern(strings, name)};
    const char *file = space + (starts_with(space, " file:///") ? strlen(" file://") : 1);
    return (struct jit_place){
        space > function ? intern_bytes(strings, function, (size_t)(space - function))
                         : intern(strings, ANONYMOUS_FUNCTION),
        file < line ? intern_bytes(strings, file, (size_t)(line - file)) : NULL,
        (uint32_t)strtoul(line + 1, NULL, 10)};
}

void perf_map_free(struct perf_map *map) {
    string_pool_free(&map->names);
    free(map->ranges.items);
    free(map->rival_ends);
}
