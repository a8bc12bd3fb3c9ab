// Each blind spot has its notice, and the same host without the cause has none.
#include "tests/hazards/hazard.h"

#define BEHIND(library) EXACT " LD_PRELOAD=\"$LIBRARY " library "\""
#define SIMPLE "$PLUGINS/simple_allocator.so"

static const struct {
    const char *command, *blind, *seeing, *notice;
} cases[] = {
    {"$HOSTS/lifecycle plain", "LD_PRELOAD=\"libjemalloc.so.2 $LIBRARY\"",
     BEHIND("libjemalloc.so.2"), "libjemalloc.so.2 provides malloc ahead"},
    {"$HOSTS/own_api extended", BEHIND("libjemalloc.so.2"), EXACT, "libheapsieve-jemalloc.so"},
    {"$HOSTS/own_api prefixed", BEHIND("libtcmalloc_minimal.so.4"), EXACT, "tc_malloc"},
    {"$HOSTS/own_api prefixed", BEHIND("libmimalloc.so.2"), EXACT, "mi_malloc"},
    {"/usr/bin/python3 -S -c pass", "HEAPSIEVE_PYTHON=0", "PYTHONMALLOC=", "PYTHONMALLOC=malloc"},
    {"$HOSTS/lifecycle plain", EXACT " HEAPSIEVE_DEPTH=2", EXACT, "cut at 2 frames"},
    {"$HOSTS/allocating zeroed", BEHIND(SIMPLE) " " SAMPLED, BEHIND(SIMPLE), "counted twice"},
};

START_TEST(a_notice_comes_and_goes_with_its_cause) {
    assert_contains(notices_of(profile_of(0, cases[_i].blind, cases[_i].command)),
                    cases[_i].notice);
    ck_assert_str_eq(notices_of(profile_of(0, cases[_i].seeing, cases[_i].command)), "");
}
END_TEST

START_TEST(exact_mode_counts_a_calloc_that_calls_malloc_once) {
    assert_sum(profile_of(0, BEHIND(SIMPLE), "$HOSTS/allocating zeroed"), "zeroed", "total.bytes",
               1000000);
}
END_TEST

START_TEST(an_allocator_in_the_program_is_noticed) {
    assert_contains(notices_of(profile_of(0, EXACT, "$BUILD/tests/hazards/own_malloc zeroed")),
                    "has its own malloc");
}
END_TEST

START_TEST(a_deep_bound_library_is_noticed_and_unharmed) {
    json_t *report =
        assert_unharmed(&(struct hazard){.command = "$HOSTS/loading deep_bound"}, "", EXACT);
    assert_contains(notices_of(report), "RTLD_DEEPBIND");
}
END_TEST

START_TEST(a_go_heap_is_noticed_and_its_c_heap_is_seen) {
    shell_ok("cat > app.go <<'END'\n"
             "package main\n"
             "// #include <stdlib.h>\n"
             "// void *volatile kept;\n"
             "// __attribute__((noinline)) void in_c(void) { kept = malloc(12345); }\n"
             "import \"C\"\n"
             "func main() { C.in_c() }\n"
             "END\n"
             "GOCACHE=$BUILD/go-cache GOPATH=$PWD/go go build -o app app.go");
    json_t *report = profile_of(0, EXACT, "./app");
    assert_contains(notices_of(report), "Go manages its own heap");
    assert_sum(report, "in_c", "live.bytes", 12345);
}
END_TEST

// The loader ignores LD_PRELOAD for such a program, so this one is linked with the library.
START_TEST(a_setgid_program_is_not_profiled) {
    shell_ok(
        "echo 'unsigned long getauxval(unsigned long); int main(void) { return !getauxval(23); }' |"
        "cc -xc - -xnone -Wl,--no-as-needed $LIBRARY -Wl,-rpath,$BUILD -o app");
    ck_assert_int_eq(shell("HEAPSIEVE_OUTPUT=plain.heap ./app").status, 1);
    if (shell("chgrp 65534 app && chmod g+s app && HEAPSIEVE_OUTPUT=secure.heap ./app").status !=
        0) {
        puts("skipped: cannot make a setgid program here");
        return;
    }
    ck_assert_str_eq(shell_ok("ls *.heap"), "plain.heap\n");
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, a_notice_comes_and_goes_with_its_cause, sizeof cases / sizeof *cases,
             cases[_i].notice);
    tcase_add_test(tests, exact_mode_counts_a_calloc_that_calls_malloc_once);
    tcase_add_test(tests, an_allocator_in_the_program_is_noticed);
    tcase_add_test(tests, a_deep_bound_library_is_noticed_and_unharmed);
    tcase_add_test(tests, a_go_heap_is_noticed_and_its_c_heap_is_seen);
    tcase_add_test(tests, a_setgid_program_is_not_profiled);
}
