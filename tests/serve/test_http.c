// The server itself: where it listens, what it refuses, and what it survives.
#include "tests/serve/kit.h"

START_TEST(it_answers_and_ends_cleanly) {
    struct server server = start_server(".");
    assert_contains(fetch_ok(server, "/"), "heapsieve");
    ck_assert_int_eq(fetch(server, "/nothing").status, 404);
    stop_server(server);
    ck_assert_str_eq(read_file("serve.err"), "");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, it_answers_and_ends_cleanly);
}
