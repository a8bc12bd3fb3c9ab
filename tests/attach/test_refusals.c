// A process that cannot be attached is told why, and goes on as it was.
#include "tests/support/profiling.h"

#include <stdio.h>
#include <string.h>

#define HOST "$BUILD/tests/attach/unwilling"
#define WITHOUT(capability) "$(test $(id -u) != 0 || echo setpriv --bounding-set -" capability ") "

static const struct {
    const char *name, *host, *before, *command, *cause;
} refusals[] = {
    {"debugger", HOST " traced", ":", "$HEAPSIEVE", "is already traced by"},
    {"static", HOST "-static", ":", "$HEAPSIEVE", "is linked statically"},
    {"musl", HOST "-musl", ":", "$HEAPSIEVE", "uses musl"},
    {"seccomp", HOST " filtered", ":", "$HEAPSIEVE", "seccomp filter that might kill it"},
    {"seccomp, unread", HOST " filtered", ":", WITHOUT("sys_admin") "$HEAPSIEVE",
     "seccomp filter that might kill it, and "},
    {"permission", HOST " undumpable", ":", WITHOUT("sys_ptrace") "$HEAPSIEVE", "CAP_SYS_PTRACE"},
    {"stopped", HOST,
     "kill -STOP $pid; until grep -q stopped /proc/$pid/status; do sleep 0.01; done", "$HEAPSIEVE",
     "is stopped, and stays so"},
    {"no safe moment", HOST " handling", ":", "$HEAPSIEVE", "stays inside the C library"},
    {"32-bit", "./echo32", ":", "$HEAPSIEVE", "is not a 64-bit x86 program"},
    {"no /proc", "unshare -Urm sh -c 'mount -t tmpfs none /proc && exec " HOST "'", ":",
     "$HEAPSIEVE", "has no /proc"},
    {"old glibc", HOST,
     "cp $HEAPSIEVE $BUILD/libheapsieve*.so .; "
     "LC_ALL=C sed -i 's/GLIBC_2\\.[1-9][0-9]/GLIBC_2.99/g' libheapsieve-attach.so",
     "./heapsieve", "the library needs 2.99"},
};

START_TEST(a_refusal_names_its_cause_and_changes_nothing) {
    if (strstr(refusals[_i].host, "unshare") &&
        shell("unshare -Urm mount -t tmpfs none /proc").status) {
        fputs("skipped: this system gives no namespaces\n", stderr);
        return;
    }
    if (strstr(refusals[_i].host, "echo32"))
        shell_ok("cc -m32 -nostdlib -static $SOURCE/tests/attach/echo32.s -o echo32");
    shell_ok("set -e; mkfifo in out; %s <in >out & pid=$!; exec 3>in 4<out; read -r line <&4; %s; "
             "state() { cat /proc/$pid/maps; ls /proc/$pid/fd; grep SigBlk /proc/$pid/status; }; "
             "state >before 2>&1 || :; status=0; %s attach $pid -o p.heap 2>refusal || status=$?; "
             "state >after 2>&1 || :; test $status = 2; test ! -e p.heap; "
             "if grep -q stopped refusal; then grep -q stopped /proc/$pid/status; kill -CONT $pid; "
             "fi; echo alive >&3; read -r line <&4; test $line = alive; exec 3>&-; wait $pid",
             refusals[_i].host, refusals[_i].before, refusals[_i].command);
    assert_contains(read_file("refusal"), refusals[_i].cause);
    ck_assert_str_eq(read_file("before"), read_file("after"));
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, a_refusal_names_its_cause_and_changes_nothing,
             sizeof refusals / sizeof *refusals, refusals[_i].name);
}
