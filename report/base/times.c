#include "report/base/times.h"

#include "report/base/clock.h"
#include "report/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LATEST_SECONDS 1.8e10 // 64 bits of nanoseconds hold no more

static double unit_seconds(const char *word, size_t bytes) {
    static const struct {
        const char *names[5];
        double seconds;
    } units[] = {{{"ms"}, 1e-3},
                 {{"s", "sec", "secs", "second", "seconds"}, 1},
                 {{"m", "min", "mins", "minute", "minutes"}, 60},
                 {{"h", "hr", "hrs", "hour", "hours"}, 3600},
                 {{"d", "day", "days"}, 86400},
                 {{"w", "week", "weeks"}, 7 * 86400}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (strlen(units[i].names[j]) == bytes && strncmp(word, units[i].names[j], bytes) == 0)
                return units[i].seconds;
    return 0;
}

// Each of these returns what follows the part that it read, or NULL.
static const char *take_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end > text && end == text + strspn(text, "0123456789.") ? end : NULL;
}

static const char *take_duration(const char *text, double *seconds) {
    *seconds = 0;
    do {
        double number;
        text = take_number(text, &number);
        if (!text) return NULL;
        text += strspn(text, " ");
        size_t bytes = strspn(text, "abcdefghijklmnopqrstuvwxyz");
        if (unit_seconds(text, bytes) == 0) return NULL;
        *seconds += number * unit_seconds(text, bytes);
        text += bytes + strspn(text + bytes, " ");
    } while (isdigit((unsigned char)*text));
    return text;
}

bool read_duration(const char *text, double *seconds) {
    const char *rest = take_duration(text, seconds);
    return rest && !*rest;
}

// With no day, it leaves the date and the text as they are.
static const char *take_day(const char *text, struct tm *date) {
    if (strncmp(text, "today", strlen("today")) == 0) return text + strlen("today");
    if (strncmp(text, "yesterday", strlen("yesterday")) == 0) {
        date->tm_mday--;
        return text + strlen("yesterday");
    }
    if (strspn(text, "0123456789") != strlen("YYYY")) return text;
    text = strptime(text, "%Y-%m-%d", date);
    struct tm normal = *date;
    timegm(&normal);
    return normal.tm_mday == date->tm_mday ? text : NULL;
}

static const char *take_clock(const char *text, struct tm *date, double *seconds) {
    text = strptime(text, "%H:%M", date);
    if (text && *text == ':') text = take_number(text + 1, seconds);
    return *seconds < 61 ? text : NULL;
}

static bool read_date(const char *text, time_t now, double *seconds) {
    struct tm date;
    localtime_r(&now, &date);
    date = (struct tm){
        .tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday, .tm_isdst = -1};
    *seconds = 0;
    const char *rest = take_day(text, &date);
    if (rest && *rest)
        rest = take_clock(rest + (rest > text && (*rest == 'T' || *rest == ' ')), &date, seconds);
    if (!rest || rest == text) return false;
    if (!*rest) {
        *seconds += (double)mktime(&date);
        return true;
    }
    struct tm zone = {0};
    rest = strcmp(rest, " UTC") == 0 ? "" : strptime(rest, "%z", &zone);
    *seconds += (double)(timegm(&date) - zone.tm_gmtoff);
    return rest && !*rest;
}

static bool read_unix_seconds(const char *text, double now, double *seconds) {
    if (*text == '@') {
        const char *rest = take_number(text + 1, seconds);
        return rest && !*rest;
    }
    double age = 0;
    const char *rest = strcmp(text, "now") == 0 ? "" : take_duration(text + (*text == '-'), &age);
    if (!rest) return read_date(text, (time_t)now, seconds);
    *seconds = now - age;
    return !*rest || strcmp(rest, "ago") == 0;
}

bool read_moment(const char *text, uint64_t now_unix_ns, uint64_t *unix_ns) {
    double seconds;
    if (!read_unix_seconds(text, (double)now_unix_ns / SECOND_NS, &seconds)) return false;
    seconds = fmin(fmax(seconds, 0), LATEST_SECONDS);
    *unix_ns = (uint64_t)seconds * SECOND_NS + (uint64_t)((seconds - floor(seconds)) * SECOND_NS);
    return true;
}
