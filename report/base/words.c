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
static const char *const short_byte_units[] = {" B", "K", "M", "G", "T", "P", "E", NULL};
static const char *const count_units[] = {"", "k", "M", "G", "T", NULL};

struct phrase say_count(double count, int digits) {
    return say_scaled(count, digits, 1000, count_units);
}

static struct phrase say_digits(enum measure measure, double value, int digits) {
    return measure == MEASURE_COUNT ? say_count(value, digits)
                                    : say_scaled(value, digits, 1024, byte_units);
}

struct phrase say_in(enum measure measure, double value) {
    return say_digits(measure, value, 3);
}

struct phrase say_bytes(double bytes) {
    return say_in(MEASURE_BYTES, bytes);
}

static double relative_error(double value, struct interval interval) {
    return fmax(interval.high - value, value - interval.low) / value;
}

bool is_only_bounded(double bytes, struct interval interval) {
    return interval.low != interval.high && !(bytes > 0 && relative_error(bytes, interval) <= 0.99);
}

struct phrase say_quantity(struct quantity quantity) {
    bool is_rough = quantity.value > 0 && relative_error(quantity.value, quantity.interval) > 0.05;
    return say_digits(quantity.measure, quantity.value, is_rough ? 2 : 3);
}

struct phrase say_quantity_error(struct quantity quantity) {
    struct interval interval = quantity.interval;
    if (interval.low == interval.high) return say("%s", "");
    if (is_only_bounded(quantity.value, interval))
        return say("(could be up to %s)", say_digits(quantity.measure, interval.high, 2).text);
    double error = relative_error(quantity.value, interval);
    return error < 0.0095 ? say("±%.1f%%", fmax(100 * error, 0.1)) : say("±%.0f%%", 100 * error);
}

static struct phrase say_up_to(struct quantity quantity, int columns) {
    double value = quantity.value, high = quantity.interval.high;
    struct phrase both = say("%s up to %s", say_digits(quantity.measure, value, 2).text,
                             say_digits(quantity.measure, high, 2).text);
    if ((int)strlen(both.text) <= columns || quantity.measure == MEASURE_COUNT) return both;
    return say("%s up to %s", say_scaled(value, 2, 1024, short_byte_units).text,
               say_scaled(high, 2, 1024, short_byte_units).text);
}

struct phrase say_quantity_cell(struct quantity quantity, int estimate_columns, int error_columns) {
    int columns = estimate_columns + 1 + error_columns;
    if (is_only_bounded(quantity.value, quantity.interval))
        return say("%*s", columns, say_up_to(quantity, columns).text);
    struct phrase error = say_quantity_error(quantity);
    return say("%*s %s%*s", estimate_columns, say_quantity(quantity).text, error.text,
               error_columns - (int)text_columns(error.text), "");
}

struct phrase say_estimate(double bytes, struct interval interval) {
    return say_quantity((struct quantity){MEASURE_BYTES, bytes, interval});
}

struct phrase say_error(double bytes, struct interval interval) {
    return say_quantity_error((struct quantity){MEASURE_BYTES, bytes, interval});
}

struct phrase say_amount_cell(double bytes, struct interval interval, int estimate_columns,
                              int error_columns) {
    return say_quantity_cell((struct quantity){MEASURE_BYTES, bytes, interval}, estimate_columns,
                             error_columns);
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
