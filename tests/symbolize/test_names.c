// Frames against llvm-symbolizer's, the files of a running process, and symbols of every length.
#include "report/base/memory.h"
#include "report/base/text.h"
#include "report/symbolize/demangle.h"
#include "tests/support/support.h"

#include <string.h>

// A share of `make accuracy-names`.
static const char *const builds[] = {
    "gcc dwarf-5 bfd gc-sections",   "gcc dwarf-4 gold gc-sections", "gcc dwarf-4 dwp",
    "clang dwarf-5 lld gc-sections", "clang dwarf-5 gold icf",       "clang dwarf-5 dwp",
};

START_TEST(frames_agree_with_llvm_symbolizer) {
    assert_contains(shell_ok("PYTHONPATH=$SOURCE/scripts python3 -B -m accuracy.names "
                             "$BUILD/tests/symbolize/frames '%s' | tr -s ' '",
                             builds[_i]),
                    "| 0 | 0 |\n| all | 1 |");
}
END_TEST

#define LIBRARY_SOURCE                                                               \
    "#include <stdlib.h>\n"                                                          \
    "void *volatile kept, *held;\n"                                                  \
    "__attribute__((noinline)) static void fill(void) { held = malloc(4000000); }\n" \
    "void work(void) { fill(); kept = 0; }\n"
#define PROGRAM_SOURCE      \
    "#include <unistd.h>\n" \
    "void work(void);\n"    \
    "int main(void) { work(); write(1, \"\\n\", 1); sleep(60); }\n"
#define START                                                                                  \
    "mkfifo ready; %s env HEAPSIEVE_OUTPUT=$PWD/p LD_PRELOAD=$LIBRARY ./app >ready & pid=$!; " \
    "trap 'kill -9 $pid 2>&-' EXIT; read <ready; "

static void build_program(const char *flags) {
    shell_ok("set -e; mkdir lib; echo '" LIBRARY_SOURCE "' >work.c; echo '" PROGRAM_SOURCE
             "' >app.c; "
             "cc -O2 -g -shared -fPIC %s work.c -o lib/libwork.so; "
             "cc app.c -Llib -lwork -Wl,-rpath,$PWD/lib -o app",
             flags);
}

// The library's flags, what happens to it, and how the process is named.
static const char *const losses[][4] = {
    {"deleted", "", "rm lib/libwork.so", "$pid"},
    {"replaced", "", "cp $LIBRARY new; mv new lib/libwork.so", "$pid"},
    {"no build id", "-Wl,--build-id=none", "cp $LIBRARY new; mv new lib/libwork.so", "$pid"},
    {"by its profile", "", "rm lib/libwork.so", "p"},
};

START_TEST(a_running_process_keeps_its_library) {
    build_program(losses[_i][1]);
    json_t *report = parse_json(
        shell_ok(START "%s; $HEAPSIEVE report %s --format json", "", losses[_i][2], losses[_i][3]));
    if (shell("set -- /proc/$$/map_files/*; head -c1 $1 || exit").status) { // it takes privilege
        assert_contains(notices_of(report), "so its frames have no names");
        return;
    }
    ck_assert_str_eq(string_at(report, "sites.0.frames.0.function"), "fill");
    ck_assert_double_eq(number_at(report, "sites.0.frames.0.line"), 3);
    assert_lacks(notices_of(report), "libwork");
}
END_TEST

// Only the process sees the library and its debug file.
START_TEST(a_containers_files_give_lines) {
    if (shell("unshare -rm mount --bind . .").status) return;
    build_program("");
    shell_ok(
        "set -e; mv lib inside; mkdir lib; cd inside; objcopy --only-keep-debug libwork.so dbg; "
        "objcopy -S --add-gnu-debuglink=dbg libwork.so");
    json_t *report =
        parse_json(shell_ok(START "$HEAPSIEVE report $pid --format json",
                            "unshare -rm sh -c 'mount --bind inside lib && exec \"$@\"' -"));
    ck_assert_str_eq(string_at(report, "sites.0.frames.0.function"), "fill");
    ck_assert_double_eq(number_at(report, "sites.0.frames.0.line"), 3);
}
END_TEST

static const char *const scans[][2] = {
    {"running", "$HEAPSIEVE scan $pid"},
    {"core", "echo 0x13 >/proc/$pid/coredump_filter; "
             "DEBUGINFOD_URLS= gdb -batch -nx --readnever -p $pid -ex 'gcore core' >&2; $HEAPSIEVE "
             "scan core"},
};

START_TEST(a_scan_finds_a_library_whose_headers_moved) {
    build_program("");
    shell_ok("python3 $SOURCE/tests/unwind/move_headers.py lib/libwork.so 65536");
    assert_contains(shell_ok(START "%s", "", scans[_i][1]), "held");
}
END_TEST

START_TEST(a_long_symbol_is_demangled) {
    char *symbol = text_copy("_Z1fI"), *name = text_copy("f<");
    for (int i = 0; i < 400; i++) {
        text_append(&symbol, "7Type%03d", i);
        text_append(&name, "%sType%03d", i ? ", " : "", i);
    }
    ck_assert(strcmp(function_name(formatted("%sEvv.cold", symbol)), formatted("%s>()", name)) ==
              0);
}
END_TEST

START_TEST(a_symbol_without_bounds_stays_as_it_is) {
    char *deep = formatted("_Z1f%0500000di", 0);
    memset(deep + 4, 'P', 500000);
    ck_assert(strcmp(function_name(deep), deep) == 0);
    char *doubling = text_copy("_Z1f1AIiE"); // each argument holds the one before it twice
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        text_append(&doubling, "S_IS%c_S%c_E", *id, *id);
    ck_assert(strcmp(function_name(doubling), doubling) == 0);
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, frames_agree_with_llvm_symbolizer, COUNT_OF(builds), builds[_i]);
    add_rows(tests, a_running_process_keeps_its_library, COUNT_OF(losses), losses[_i][0]);
    tcase_add_test(tests, a_containers_files_give_lines);
    add_rows(tests, a_scan_finds_a_library_whose_headers_moved, COUNT_OF(scans), scans[_i][0]);
    tcase_add_test(tests, a_long_symbol_is_demangled);
    tcase_add_test(tests, a_symbol_without_bounds_stays_as_it_is);
}
