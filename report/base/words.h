// Numbers for people to read. render/web/words.js repeats them, and tests/web holds it to these.
#ifndef HEAPSIEVE_REPORT_BASE_WORDS_H
#define HEAPSIEVE_REPORT_BASE_WORDS_H

#include "report/base/measure.h"

#include <stdbool.h>
#include <stdint.h>

// Returned by value, so that `say_bytes(n).text` can be an argument.
struct phrase {
    char text[48];
};

struct phrase say(const char *format, ...) __attribute__((format(printf, 1, 2)));

// "1.23 MiB": at most three digits, in powers of 1024.
struct phrase say_bytes(double bytes);

// Likewise, without the digits that the interval leaves unknown.
struct phrase say_estimate(double bytes, struct interval interval);

// Whether the error would be 100% or more, so that only the upper bound is worth giving.
bool is_only_bounded(double bytes, struct interval interval);

// "±12%" by the interval's wider side, or "(could be up to 2.1 MiB)". Nothing for an exact figure.
struct phrase say_error(double bytes, struct interval interval);

// An estimate and its error in two columns of a table, with a space between. The second is at least
// 5 wide. A bound spans both, as in "0 B up to 350 KiB", or "310K up to 770K" where room is short.
struct phrase say_amount_cell(double bytes, struct interval interval, int estimate_columns,
                              int error_columns);

// "987", "12.3k", "4.56M": with up to `digits` digits.
struct phrase say_count(double count, int digits);

// As say_bytes, say_estimate, say_error and say_amount_cell, in either measure.
struct phrase say_in(enum measure measure, double value);
struct phrase say_quantity(struct quantity quantity);
struct phrase say_quantity_error(struct quantity quantity);
struct phrase say_quantity_cell(struct quantity quantity, int estimate_columns, int error_columns);

struct phrase say_percent(double part, double whole);
struct phrase say_duration(uint64_t ns);

#endif
