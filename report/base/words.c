#include "report/base/words.h"

#include "report/base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct phrase say(const char *format, ...) {
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static int magnitude(double number) {
    return number > 0 ? (int)floor(log10(number)) : 0;
}

// Rounds to `digits` significant digits, in the first unit that leaves under 1000.
static struct phrase say_scaled(double number, int digits, double base, const char *const *units) {
    size_t unit = 0;
    double rounds_to_1000 = 1000 - pow(10, 3 - digits) / 2;
    for (; number >= rounds_to_1000 && units[unit + 1]; unit++) number /= base;
    double place = pow(10, magnitude(number) + 1 - digits);
    number = round(number / place) * place;
    int decimals = unit ? digits - 1 - magnitude(number) : 0;
    return say("%.*f%s", decimals < 0 ? 0 : decimals > 2 ? 2 : decimals, number, units[unit]);
}

static const char *const byte_units[] = {" B",   " KiB", " MiB", " GiB",
                                         " TiB", " PiB", " EiB", NULL};

struct phrase say_bytes(double bytes) {
    return say_scaled(bytes, 3, 1024, byte_units);
}

static double relative_error(double bytes, struct interval interval) {
    return fmax(interval.high - bytes, bytes - interval.low) / bytes;
}

struct phrase say_estimate(double bytes, struct interval interval) {
    bool is_rough = bytes > 0 && relative_error(bytes, interval) > 0.05;
    return say_scaled(bytes, is_rough ? 2 : 3, 1024, byte_units);
}

bool is_only_bounded(double bytes, struct interval interval) {
    return interval.low != interval.high && !(bytes > 0 && relative_error(bytes, interval) <= 0.99);
}

struct phrase say_error(double bytes, struct interval interval) {
    if (interval.low == interval.high) return say("%s", "");
    if (is_only_bounded(bytes, interval))
        return say("(could be up to %s)", say_scaled(interval.high, 2, 1024, byte_units).text);
    double error = relative_error(bytes, interval);
    return error < 0.0095 ? say("±%.1f%%", fmax(100 * error, 0.1)) : say("±%.0f%%", 100 * error);
}

static struct phrase say_up_to(double bytes, double high, const char *const *units) {
    return say("%s up to %s", say_scaled(bytes, 2, 1024, units).text,
               say_scaled(high, 2, 1024, units).text);
}

struct phrase say_amount_cell(double bytes, struct interval interval, int estimate_columns,
                              int error_columns) {
    static const char *const short_units[] = {" B", "K", "M", "G", "T", "P", "E", NULL};
    int columns = estimate_columns + 1 + error_columns;
    if (is_only_bounded(bytes, interval)) {
        struct phrase both = say_up_to(bytes, interval.high, byte_units);
        if ((int)strlen(both.text) > columns) both = say_up_to(bytes, interval.high, short_units);
        return say("%*s", columns, both.text);
    }
    struct phrase error = say_error(bytes, interval);
    return say("%*s %s%*s", estimate_columns, say_estimate(bytes, interval).text, error.text,
               error_columns - (int)text_columns(error.text), "");
}

struct phrase say_count(double count, int digits) {
    static const char *const units[] = {"", "k", "M", "G", "T", NULL};
    return say_scaled(count, digits, 1000, units);
}

struct phrase say_percent(double part, double whole) {
    double percent = whole > 0 ? 100 * part / whole : 0;
    if (percent > 0 && percent < 0.5) return say("<1%%");
    return say("%.0f%%", percent);
}

struct phrase say_duration(uint64_t ns) {
    double seconds = (double)ns / 1e9;
    if (seconds < 0.9995) return say("%.*f ms", seconds < 0.01, seconds * 1000);
    if (seconds < 120) return say("%.1f s", seconds);
    return seconds < 7200 ? say("%.0f min", seconds / 60) : say("%.1f h", seconds / 3600);
}
