// serve archives the profiles of processes that die, prunes, and runs as the files in deploy/ say.
#include "tests/serve/keeping.h"
#include "tests/serve/kit.h"

#include <stdlib.h>
#include <string.h>

static struct server start_keeping(const char *flags) {
    shell_ok("mkdir -p d");
    return start_server(formatted("d %s", flags));
}

static void assert_named(const char *target) {
    json_t *report = report_of(target);
    ck_assert_double_gt(sum_under(report, "first", "live.bytes"), 1e6);
    ck_assert_str_eq(string_at(report, "process.ended"), "abrupt");
}

START_TEST(a_death_is_saved_with_its_names_before_it_is_pruned) {
    struct server server = start_keeping("--archive saved --max-size 0");
    keeping("cp $program app; program=./app; start alive; ended exited; start killed; die\n"
            "await '[[ $(ls -A d) == alive.heap ]]'; [[ $(ls -A saved) == killed.*Z.heap ]]\n"
            "rm app; cp saved/* copy");
    assert_named("copy");
    stop_server(server);
    assert_contains(read_file("serve.err"), "ended abruptly. Its profile is saved: saved/killed.");
}

START_TEST(the_last_bytes_count_before_the_file_goes) {
    struct server server = start_keeping("--max-age 0");
    double bytes = strtod(
        keeping("ended ../a; $HEAPSIEVE report a.heap --format json >json; mv a.heap d\n"
                "await '[[ ! -e d/a.heap ]]'; grep -m1 -oP '\"allocated_bytes\": ?\\K\\d+' json"),
        NULL);
    assert_contains(fetch_ok(server, "/metrics"),
                    formatted("heapsieve_allocated_bytes_total{program=\"ls\"} %.0f\n", bytes));
}

START_TEST(a_death_is_saved_once_and_nothing_is_deleted_unasked) {
    keeping("ended exited; start a; die; settle d/*");
    stop_server(start_keeping("--archive saved"));
    char *before = shell_ok("stat -c '%%n %%i %%y' d/* saved/*");
    ck_assert_int_eq(count_lines(before), 3);
    stop_server(start_keeping("--archive saved"));
    ck_assert_str_eq(shell_ok("stat -c '%%n %%i %%y' d/* saved/*"), before);

    struct server server = start_keeping("--archive saved --archive-max-age 0");
    keeping("await '[[ -z $(ls saved) ]]'");
    stop_server(server);
    ck_assert_str_eq(shell_ok("ls -A saved"), "");
}

START_TEST(a_damaged_profile_is_saved_as_it_is) {
    keeping("start a; die; dd if=/dev/zero of=d/a.heap bs=8 seek=256 count=1 conv=notrunc\n"
            "cp d/a.heap damaged; start b; die; settle d/*");
    struct server server = start_keeping("--archive saved --max-age 0");
    keeping("await '[[ -z $(ls d) ]]'; cmp -n $(stat -c %s saved/a.*) saved/a.* damaged");
    assert_named("saved/b.*");
    fetch_ok(server, "/metrics");
    assert_contains(read_file("serve.err"), "saved as it is, without names");
}

// strace kills each child of the server that opens the program.
START_TEST(a_profile_whose_names_crash_the_reader_is_saved_without) {
    keeping("cp $program app; program=./app; start a; die; settle d/*");
    start_server_with("strace -Dfo trace -P $PWD/app -e inject=%file,%desc:signal=KILL $HEAPSIEVE "
                      "serve --listen 127.0.0.1:0 d --archive saved --max-age 0");
    keeping("await '[[ -z $(ls d) ]]'");
    assert_contains(read_file("serve.err"), "crashed the search for names");
    assert_named("saved");
}

START_TEST(a_full_archive_loses_nothing) {
    if (!has_containers()) return;
    shell_ok("mkdir d saved");
    struct server server = start_server_with(
        "unshare -Urm sh -c 'mount -t tmpfs -o size=64k none saved; head -c 64k /dev/zero >saved/x;"
        " exec $HEAPSIEVE serve --listen 127.0.0.1:0 d --archive saved --max-age 0'");
    keeping("cp $program app; program=./app; start a; die\n"
            "await 'grep -q HSSNAP d/a.heap'; rm app");
    fetch_ok(server, "/metrics");
    shell_ok("%ssaved=/proc/%d/cwd/saved; [[ $(ls -A $saved) == x ]]; rm $saved/x\n"
             "await '[[ -z $(ls d) ]]'; cp $saved/a.* copy",
             KEEPING, server.pid);
    assert_named("copy");
    ck_assert_str_eq(shell_ok("grep -c 'No space left' serve.err"), "1\n");
}

static const char *const mistakes[][2] = {
    {"--archive d", "is served too"},
    {"--archive no/such", "cannot use no/such as the archive"},
    {"--archive /dev/null", "Not a directory"},
    {"--archive-max-size 1G", "need --archive"},
};

START_TEST(a_mistake_stops_it_at_the_start) {
    struct outcome outcome =
        shell("mkdir d; $HEAPSIEVE serve --listen 127.0.0.1:0 d %s", mistakes[_i][0]);
    ck_assert_int_eq(outcome.status, 2);
    assert_contains(outcome.err, mistakes[_i][1]);
}

// Each prints its file's command, with the directories "d" and "saved", on a free loopback port.
static const char *const deployments[][2] = {
    {"heapsieve.service",
     "-e 's/^Environment=\"FLAGS=\\(.*\\)\"/export FLAGS=\"\\1 --listen 127.0.0.1:0\"/p' "
     "-e '/^ExecStart=/ {s/^ExecStart=/exec /; s/\\$\\$/$/; s,/run/heapsieve,run,g; "
     "s,/var/lib/heapsieve,saved,; p}'"},
    {"kubernetes.yaml", "-e '/command: .heapsieve/ {s/.*\\[/exec /; s/[],]//g; s,/profiles,d,; "
                        "s,/archive,saved,; s/0.0.0.0:9471/127.0.0.1:0/p}'"},
};

START_TEST(the_shipped_command_works) {
    shell_ok("mkdir -p run/app; ln -s run/app d; sed -n %s $SOURCE/deploy/%s >command",
             deployments[_i][1], deployments[_i][0]);
    struct server server = start_server_with("env PATH=$BUILD:$PATH bash command");
    keeping("start a; die; await '[[ $(ls saved) ]]'");
    assert_named("saved");
    assert_contains(fetch_ok(server, "/"), "controlled");
    stop_server(server);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_death_is_saved_with_its_names_before_it_is_pruned);
    tcase_add_test(tests, the_last_bytes_count_before_the_file_goes);
    tcase_add_test(tests, a_death_is_saved_once_and_nothing_is_deleted_unasked);
    tcase_add_test(tests, a_damaged_profile_is_saved_as_it_is);
    tcase_add_test(tests, a_profile_whose_names_crash_the_reader_is_saved_without);
    tcase_add_test(tests, a_full_archive_loses_nothing);
    add_rows(tests, a_mistake_stops_it_at_the_start, sizeof mistakes / sizeof *mistakes,
             mistakes[_i][0]);
    add_rows(tests, the_shipped_command_works, 2, deployments[_i][0]);
}
