// Names, intervals and rounding.
#include "report/base/memory.h"
#include "report/base/words.h"
#include "report/model/short_name.h"
#include "report/symbolize/demangle.h"
#include "tests/support/support.h"

// A symbol, its function and its short name.
static const char *const names[][3] = {
    {"parse.part.0.cold", "parse", "parse"},
    {"fopen@@GLIBC_2.2.5", "fopen", "fopen"},
    {"_Znam", "operator new[](unsigned long)", "operator new[]"},
    {"_ZNK3app3BoxIiE3getEv.isra.0", "app::Box<int>::get() const", "app::Box::get"},
    {"_Z4makeIiEPT_v", "make<int>()", "make"},
    {"_ZN12_GLOBAL__N_11AlsEi", "(anonymous namespace)::A::operator<<(int)", "A::operator<<"},
    {"_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE.llvm.42", "alloc::raw_vec::finish_grow",
     "alloc::raw_vec::finish_grow"},
    {"_ZN45_$LT$app..cold..Row$u20$as$u20$app..Clone$GT$5clone17h0123456789abcdefE",
     "<app::cold::Row as app::Clone>::clone", "app::cold::Row::clone"},
    {"_RINvNtCs1234_3app4rows4loadhEB4_", "app::rows::load::<u8>", "app::rows::load"},
    {"odd[name", "odd[name", "odd[name"},
    {"_Zbroken", "_Zbroken", "_Zbroken"},
};

START_TEST(symbols_become_names) {
    ck_assert_str_eq(function_name(names[_i][0]), names[_i][1]);
    ck_assert_str_eq(short_name(names[_i][1]), names[_i][2]);
}
END_TEST

// With equal weights the bounds are Garwood's for a Poisson count: count, low, high.
static const double poisson[][3] = {{0, 0, 3.6889},       {1, 0.025318, 5.5716},
                                    {2, 0.24221, 7.2247}, {10, 4.7954, 18.390},
                                    {30, 20.241, 42.827}, {100, 81.364, 121.63}};

START_TEST(intervals_match_the_poisson_table) {
    double w = 4096, count = poisson[_i][0];
    struct interval interval = interval_of(count * w, count * w * w, w);
    ck_assert_double_eq_tol(interval.low / w, poisson[_i][1], 0.005);
    ck_assert_double_eq_tol(interval.high / w, poisson[_i][2], 0.005);
}
END_TEST

START_TEST(figures_show_the_digits_that_are_known) {
    struct interval exact = interval_of(12636, 0, 0), rough = {11000, 15000};
    ck_assert_str_eq(say_estimate(12636, exact).text, "12.3 KiB");
    ck_assert_str_eq(say_error(12636, exact).text, "");
    ck_assert_str_eq(say_estimate(12636, rough).text, "12 KiB");
    ck_assert_str_eq(say_error(12636, rough).text, "±19%");
    ck_assert_str_eq(say_error(0, (struct interval){0, 2048}).text, "(could be up to 2.0 KiB)");
    ck_assert_str_eq(say_bytes(0).text, "0 B");
    ck_assert_str_eq(say_bytes(1023).text, "1.00 KiB");
    ck_assert_str_eq(say_count(999999, 3).text, "1.00M");
}
END_TEST

static const struct {
    double bytes;
    struct interval interval;
    const char *cell;
} cells[] = {
    {12636, {12636, 12636}, " 12.3 KiB         "},  {12636, {11000, 15000}, "   12 KiB ±19%    "},
    {0, {0, 358400}, " 0 B up to 350 KiB"},         {317440, {9000, 788480}, "   310K up to 770K"},
    {900, {20, 1000 * 1024}, " 900 B up to 0.98M"},
};

START_TEST(a_cell_keeps_its_width_and_spells_out_a_bound) {
    ck_assert_str_eq(say_amount_cell(cells[_i].bytes, cells[_i].interval, 9, 8).text,
                     cells[_i].cell);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, symbols_become_names, 0, COUNT_OF(names));
    tcase_add_loop_test(tests, intervals_match_the_poisson_table, 0, COUNT_OF(poisson));
    tcase_add_loop_test(tests, a_cell_keeps_its_width_and_spells_out_a_bound, 0, COUNT_OF(cells));
    tcase_add_test(tests, figures_show_the_digits_that_are_known);
}
