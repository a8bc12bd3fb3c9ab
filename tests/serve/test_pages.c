// The list of processes, the pages that it links to, and the targets for scrapers.
#include "tests/serve/kit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#define ODD_NAME "<i>\"&+ %41\xc3\xa9'#"

// The path that the index links to with this text.
static char *link_of(const char *index, const char *text) {
    const char *end = strstr(index, formatted("\">%s</a>", text));
    ck_assert_msg(end, "no link is called %s in:\n%.3000s", text, strstr(index, "<main>"));
    const char *start = (const char *)memrchr(index, '"', (size_t)(end - index)) + 1;
    char *path = formatted("/%.*s", (int)(end - start), start), *entity = strstr(path, "&amp;");
    if (entity) memmove(entity + 1, entity + 5, strlen(entity + 5) + 1);
    return path;
}

static size_t processes_on(const char *page) {
    char *data =
        formatted("%s", strstr(page, "application/json\">") + strlen("application/json\">"));
    *strstr(data, "</script>") = '\0';
    return json_array_size(value_at(parse_json(data), "processes"));
}

START_TEST(each_process_and_program_has_a_page) {
    pid_t dying = start_metered(""), lasting = start_metered("");
    struct server server = start_server("d");
    char *index = fetch_ok(server, "/"), *link = link_of(index, formatted("%d", dying));
    assert_contains(index, "2 running");
    assert_contains(index, "<td>8.0");
    ck_assert_uint_eq(processes_on(fetch_ok(server, link)), 1);
    ck_assert_uint_eq(processes_on(fetch_ok(server, link_of(index, "metered"))), 2);
    ck_assert_uint_eq(processes_on(fetch_ok(server, formatted("/report?pid=%d", lasting))), 1);

    kill(dying, SIGKILL);
    waitpid(dying, NULL, 0);
    index = fetch_ok(server, "/");
    assert_contains(index, "1 running");
    assert_contains(strstr(index, formatted(">%d</a>", dying)), "died abruptly");
    assert_contains(fetch_ok(server, link), "hold_site");
    ck_assert_uint_eq(processes_on(fetch_ok(server, "/report?program=metered")), 1);
}

START_TEST(a_process_in_a_container_shows_both_pids) {
    if (shell("unshare -rpf true").status) return; // the system allows no such namespace
    shell_ok("mkdir d");
    pid_t parent = start_background("unshare -rpf --kill-child env HEAPSIEVE_OUTPUT=d "
                                    "LD_PRELOAD=$LIBRARY $HOSTS/metered");
    char *pid = shell_ok("until [[ -e 1.ready ]]; do sleep 0.02; done; "
                         "echo -n $(</proc/%d/task/%d/children)",
                         parent, parent);
    struct server server = start_server("d");
    char *index = fetch_ok(server, "/");
    assert_contains(index, formatted(">%s</a> <span class=\"quiet\">(1 in its container)", pid));
    assert_contains(fetch_ok(server, link_of(index, pid)), "hold_site");
    kill(parent, SIGKILL);
}

START_TEST(names_stay_text_in_a_browser) {
    setenv("NAME", ODD_NAME, 1);
    shell_ok("mkdir '<u>'");
    for (int i = 0; i < 2; i++) start_metered("bash -c 'exec -a \"$NAME\" $0'");
    struct server server = start_server("d '<u>'");
    char *index = fetch_ok(server, "/");
    assert_lacks(index, "<i>");
    assert_lacks(index, "<u>");
    shell_ok("URL=%s/ PYTHONPATH=$SOURCE/scripts python3 -B $SOURCE/tests/serve/follow.py",
             server.url);
    json_t *targets = parse_json(fetch_ok(server, "/targets"));
    ck_assert_str_eq(string_at(targets, "0.labels.__param_program"), ODD_NAME);
}

START_TEST(each_running_program_is_a_target) {
    shell_ok("mkdir d; HEAPSIEVE_OUTPUT=d LD_PRELOAD=$LIBRARY ls");
    struct server server = start_server("d");
    ck_assert_str_eq(fetch_ok(server, "/targets"), "[]\n");
    start_metered("");
    start_metered("");
    struct fetched got = fetch(server, "/targets");
    assert_contains(got.headers, "Content-Type: application/json\r\n");
    json_t *targets = parse_json(got.body);
    ck_assert_uint_eq(json_array_size(targets), 1);
    ck_assert_str_eq(string_at(targets, "0.labels.service_name"), "metered");
    ck_assert_str_eq(formatted("http://%s", string_at(targets, "0.targets.0")), server.url);
    const char *program = string_at(targets, "0.labels.__param_program");
    assert_contains(fetch_ok(server, formatted("/debug/pprof/allocs?debug=1&program=%s", program)),
                    "hold_site");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_process_and_program_has_a_page);
    tcase_add_test(tests, a_process_in_a_container_shows_both_pids);
    tcase_add_test(tests, names_stay_text_in_a_browser);
    tcase_add_test(tests, each_running_program_is_a_target);
}
