// Names for the frames of a real program, from every place that they can be kept.
#include "report/base/memory.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

#define HOST_SOURCE "$SOURCE/tests/hosts/report_names.cpp"
#define SPLIT "objcopy --only-keep-debug app app.dbg; objcopy -S --add-gnu-debuglink=app.dbg app"
#define COPY "cp $HOSTS/report_names app; "
#define BUILD "c++ -O2 -g " HOST_SOURCE " -o app "

static json_t *profile(const char *making) {
    shell_ok("set -e; %s; HEAPSIEVE_OUTPUT=p HEAPSIEVE_INTERVAL=exact LD_PRELOAD=$LIBRARY ./app",
             making);
    return report_of("p");
}

static double line_of(const char *comment) {
    return strtod(shell_ok("grep -n \"%s\" " HOST_SOURCE, comment), NULL);
}

static const char *const with_lines[] = {
    COPY "true",
    COPY "objcopy -R .debug_aranges --compress-debug-sections app",
    COPY SPLIT,
    BUILD "-gdwarf-4 -no-pie -Wl,--build-id=none; " SPLIT "; mkdir .debug; mv app.dbg .debug",
    BUILD "-gsplit-dwarf",
    COPY "cp app twin; dwz -m common app twin",
    COPY "cp app twin; dwz --dwarf-5 -m common app twin",
    COPY "objcopy --compress-debug-sections=zstd app",
};

START_TEST(inlined_frames_have_files_and_lines) {
    json_t *frames = value_at(profile(with_lines[_i]), "sites.0.frames");
    ck_assert_str_eq(string_at(frames, "0.function"), "app::inlined()");
    assert_contains(string_at(frames, "0.file"), "/tests/hosts/report_names.cpp");
    ck_assert_double_eq(number_at(frames, "0.line"), line_of("inlined's line"));
    ck_assert_str_eq(string_at(frames, "1.function"), "app::outer()");
    ck_assert_double_eq(number_at(frames, "1.line"), line_of("outer's line"));
    ck_assert_str_eq(string_at(frames, "2.function"), "main");
}
END_TEST

// How to build, and why there are then no lines.
static const char *const without_lines[][2] = {
    {COPY "cp app twin; dwz --dwarf-5 -m common app twin; rm common", "dwz moved"},
    {BUILD "-gsplit-dwarf; rm *.dwo", ".dwo files"},
    {COPY "echo damaged >junk; objcopy --update-section .debug_info=junk app", "is damaged"},
};

START_TEST(a_notice_says_why_lines_are_lacking) {
    json_t *report = profile(without_lines[_i][0]);
    ck_assert_str_eq(string_at(report, "sites.0.frames.0.function"), "app::outer()");
    assert_contains(notices_of(report), without_lines[_i][1]);
    assert_lacks(shell_ok("$HEAPSIEVE report p"), "report_names.cpp");
}
END_TEST

START_TEST(compressed_symbols_name_a_stripped_program) {
    json_t *report = profile(COPY "objcopy --only-keep-debug app mini; strip -g mini; xz -0 mini; "
                                  "objcopy -S --add-section .gnu_debugdata=mini.xz app");
    ck_assert_str_eq(string_at(report, "sites.0.frames.0.function"), "app::outer()");
}
END_TEST

START_TEST(pprof_sees_the_names) {
    profile(COPY "true");
    assert_contains(shell_ok("$HEAPSIEVE report p -o p.pb.gz && "
                             "go tool pprof -traces -unit=B p.pb.gz | tr -s ' \\n' ' '"),
                    "4000000B app::inlined() (inline) app::outer() main");
}
END_TEST

START_TEST(a_stripped_function_does_not_take_its_neighbours_name) {
    json_t *report = profile(COPY "strip -K main -K xmalloc app");
    ck_assert(json_is_null(value_at(report, "sites.0.frames.0.function")));
    ck_assert_str_eq(string_at(report, "sites.0.frames.1.function"), "main");
    unsigned long offset = (unsigned long)number_at(report, "sites.0.frames.0.offset");
    assert_contains(shell_ok("addr2line -fiCe $HOSTS/report_names %lx", offset), "app::outer()");
    char *text = shell_ok("$HEAPSIEVE report p");
    assert_contains(text, formatted("app+0x%lx", offset));
    assert_contains(text, "debug package");
}
END_TEST

// How to build, what then happens to the files, and the notice.
static const char *const changes[][3] = {
    {COPY "true", "rm app", "app is missing"},
    {COPY "true", "cp $HEAPSIEVE app", "app has changed"},
    {BUILD "-Wl,--build-id=none", "touch -d yesterday app", "app has changed"},
    {COPY SPLIT, "cp $HEAPSIEVE app.dbg", ""},
};

START_TEST(another_build_gives_no_name) {
    profile(changes[_i][0]);
    shell_ok("%s", changes[_i][1]);
    json_t *report = report_of("p");
    ck_assert(json_is_null(value_at(report, "sites.0.frames.0.function")));
    assert_contains(notices_of(report), changes[_i][2]);
}
END_TEST

START_TEST(text_blames_the_callers_of_wrappers) {
    profile(COPY "true");
    char *text = shell_ok("$HEAPSIEVE report p --top 3");
    assert_contains(text, "app::checked  report_names.cpp:");
    assert_contains(text, "app::table  report_names.cpp:");
    assert_contains(text, "from app::outer < main\n");
    assert_lacks(text, "xmalloc");
    assert_lacks(text, "std::");
    text = shell_ok("$HEAPSIEVE report p --alloc-fn app::outer --alloc-fn '*check*'");
    assert_contains(text, "main  report_names.cpp:");
    assert_lacks(text, "app::inlined");
    assert_lacks(text, "app::checked");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, inlined_frames_have_files_and_lines, 0, COUNT_OF(with_lines));
    tcase_add_loop_test(tests, a_notice_says_why_lines_are_lacking, 0, COUNT_OF(without_lines));
    tcase_add_test(tests, compressed_symbols_name_a_stripped_program);
    tcase_add_test(tests, pprof_sees_the_names);
    tcase_add_test(tests, a_stripped_function_does_not_take_its_neighbours_name);
    tcase_add_loop_test(tests, another_build_gives_no_name, 0, 4);
    tcase_add_test(tests, text_blames_the_callers_of_wrappers);
}
