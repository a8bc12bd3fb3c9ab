// Times as people type them, against date(1).
#include "report/base/clock.h"
#include "report/base/memory.h"
#include "report/base/times.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <time.h>

// Noon of the day on which this zone's clocks went forward.
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define NOW "2026-03-29 12:00"

static uint64_t by_date(const char *text) {
    return strtoull(shell_ok("date -d '%s' +%%s%%N", text), NULL, 10);
}

static const struct {
    const char *text, *meaning;
} moments[] = {
    {"now", NOW},
    {"10m", "2026-03-29 11:50"},
    {"-10m", "2026-03-29 11:50"},
    {"1h30m", "2026-03-29 10:30"},
    {"1.5 hours ago", "2026-03-29 10:30"},
    {"2d", "2026-03-27 11:00"},
    {"9999w", "@0"},
    {"today", "2026-03-29 00:00"},
    {"yesterday", "2026-03-28 00:00"},
    {"yesterday 14:30", "2026-03-28 14:30"},
    {"1:15", "2026-03-29 01:15"},
    {"09:15:07", "2026-03-29 09:15:07"},
    {"2024-02-29", "2024-02-29 00:00"},
    {"2025-07-01 08:00", "2025-07-01 08:00"},
    {"2025-07-01T08:00:01.5Z", "2025-07-01 08:00:01.5 UTC"},
    {"2025-07-01 08:00:01 UTC", "2025-07-01 08:00:01 UTC"},
    {"2025-07-01T08:00-05:30", "2025-07-01 13:30 UTC"},
    {"@1700000000", "@1700000000"},
};

START_TEST(a_moment_is_read) {
    setenv("TZ", ZONE, 1);
    tzset();
    uint64_t unix_ns;
    ck_assert(read_moment(moments[_i].text, by_date(NOW), &unix_ns));
    ck_assert_uint_eq(unix_ns, by_date(moments[_i].meaning));
}

static const char *const mistakes[] = {
    "",      "10",     "1700000000", "10x",        "10m hence",  "1h30",        "0x10s",
    "nan s", "25:00",  "12:00:99",   "2025-02-30", "2025-13-01", "2025-01-01T", "todayish",
    "@",     "@12abc", "12:00 pm",   "03/01/2026", "1 month"};

START_TEST(a_mistake_is_refused) {
    uint64_t unix_ns;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        ck_assert_msg(!read_moment(mistakes[i], SECOND_NS, &unix_ns), "read '%s'", mistakes[i]);
}

void add_tests(TCase *tests) {
    add_rows(tests, a_moment_is_read, COUNT_OF(moments), moments[_i].text);
    tcase_add_test(tests, a_mistake_is_refused);
}
