// Where -o writes, and what it leaves when it fails.
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROFILE "$SOURCE/tests/fixtures/python.v1.snapshot.heap"
#define REPORT "$HEAPSIEVE report " PROFILE " --format json"

static const char *const writers[] = {
    "report " PROFILE " --format text --by stack",
    "report " PROFILE " --format html",
    "report " PROFILE " --format svg",
    "report " PROFILE " --format json",
    "report " PROFILE " --format pprof",
    "report " PROFILE " --format folded",
    "diff $SOURCE/tests/fixtures/ls.v1.heap " PROFILE " --format json",
    ("snapshot " PROFILE),
};

// The second file has another name, so it must be written in place.
START_TEST(a_limit_on_the_size_leaves_the_old_file) {
    char *left =
        shell_ok("echo old | tee plain >linked; ln linked other; for name in plain linked new; "
                 "do prlimit --fsize=100 $HEAPSIEVE %s -o $name 2>&1 | grep -c 'too large'; "
                 "done; cat plain linked; ls -A",
                 writers[_i]);
    ck_assert_str_eq(left, "1\n1\n1\nold\nold\nlinked\nother\nplain\n");
}
END_TEST

START_TEST(a_full_disk_leaves_the_old_file) {
    if (shell("mkdir d; unshare -rm mount -t tmpfs none d").status != 0) {
        printf("skipped %s: this user cannot mount a tmpfs\n", tcase_name());
        return;
    }
    char *left = shell_ok("unshare -rm bash -c 'mount -t tmpfs -o size=%dk none d; cd d; echo old "
                          "| tee a.html >b.html; "
                          "ln b.html c.html; for name in a b; do $HEAPSIEVE report " PROFILE
                          " -o $name.html; echo $?; "
                          "done; cat a.html b.html; ls -A'",
                          3 * getpagesize() / 1024);
    ck_assert_str_eq(left, "2\n2\nold\nold\na.html\nb.html\nc.html\n");
}
END_TEST

// Each ends with the report in "got".
static const char *const places[] = {
    "umask 027; $R -o got; [[ $(stat -c %a got) == 640 ]]",
    "echo old >got; chmod 604 got; $R -o got; [[ $(stat -c %a got) == 604 ]]",
    "echo old >got; mkdir d; ln -s ../got d/link; $R -o d/link; [[ -L d/link ]]",
    "ln -s got dangling; $R -o dangling; [[ -L dangling ]]",
    "cat want want >got; ln got other; $R -o other",
    "mkfifo fifo; cat fifo >got & $R -o fifo; wait; [[ -p fifo ]]",
    "$R -o /dev/stdout | cat >got",
    "{ echo first; $R -o /dev/stdout; echo last; } >all; sed '1d;$d' all >got",
    "cat want want >file; exec 3<>file; $R -o /dev/fd/3; cat <&3 >got",
    "ln -s loop loop; for bad in loop /dev/full; do $R -o $bad && exit 1; done; cp want got",
};

START_TEST(the_report_arrives_and_the_place_stays_what_it_was) {
    shell_ok("set -e; R=\"" REPORT "\"; $R >want; %s; cmp want got", places[_i]);
}
END_TEST

// Without these capabilities, root is bound by permissions as any user is.
START_TEST(permissions_are_kept_and_obeyed) {
    const char *bound = geteuid() ? "" : "setpriv --bounding-set -dac_override";
    shell_ok(REPORT " >want; mkdir d; echo old | tee locked >d/open; chmod a-w locked d");
    ck_assert_int_eq(shell("%s " REPORT " -o locked", bound).status, 2);
    ck_assert_str_eq(read_file("locked"), "old\n");
    shell_ok("%s " REPORT " -o d/open; chmod u+w d; cmp want d/open", bound);
    if (geteuid()) return;
    char *owner = shell_ok("chown 1:2 d/open; " REPORT " -o d/open; stat -c %%u:%%g d/open");
    ck_assert_str_eq(owner, "1:2\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_limit_on_the_size_leaves_the_old_file, 0,
                        sizeof writers / sizeof *writers);
    tcase_add_test(tests, a_full_disk_leaves_the_old_file);
    tcase_add_loop_test(tests, the_report_arrives_and_the_place_stays_what_it_was, 0,
                        sizeof places / sizeof *places);
    tcase_add_test(tests, permissions_are_kept_and_obeyed);
}
