// The fleet and its analysis, from within, where a test can reach the child and the budget.
#include "report/serve/analysis.h"
#include "tests/serve/kit.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST "env HEAPSIEVE_OUTPUT=d/%p.heap LD_PRELOAD=$LIBRARY $HOSTS/metered"

static struct fleet fleet = {.directories = (char *const[]){"d", NULL}};
static struct analysis analysis;

static void start_hosts(const char *command, size_t count) {
    shell_ok("mkdir d");
    for (size_t i = 0; i < count; i++) start_background(command);
    shell_ok("until [[ $(ls | grep -c ready$) == %zu ]]; do sleep 0.02; done", count);
    fleet_refresh(&fleet);
    ck_assert_uint_eq(fleet.processes.count, count);
}

static void tick_with(double credit_seconds) {
    analysis.credit_seconds = credit_seconds;
    analysis_tick(&analysis, &fleet, (directory_list){0});
}

// In debt, so that no other begins.
static void finish_round(void) {
    siginfo_t ended;
    ck_assert_int_eq(waitid(P_PID, (id_t)analysis.child, &ended, WEXITED | WNOWAIT), 0);
    tick_with(-10);
    ck_assert_int_eq(analysis.child, 0);
}

static const struct dossier *dossier_of(size_t process) {
    return analysis_find(&analysis, fleet.processes.items[process].key);
}

START_TEST(no_round_begins_in_debt_and_each_is_paid_for) {
    start_hosts(HOST, 1);
    tick_with(-10);
    ck_assert_int_eq(analysis.child, 0);
    ck_assert_int_eq(dossier_of(0)->judgement.standing, STANDING_PENDING);
    tick_with(1);
    double spent = analysis.cpu_seconds;
    finish_round();
    ck_assert_double_gt(analysis.cpu_seconds, spent);
    ck_assert_str_eq(dossier_of(0)->judgement.live[0].name.function, "hold_site");
}

START_TEST(after_a_round_dies_each_process_goes_alone) {
    start_hosts(HOST, 2);
    const char *stuck = fleet.processes.items[1].path;
    shell_ok("rm %s; mkfifo %s", stuck, stuck); // the child waits to open it
    tick_with(1);
    kill(analysis.child, SIGKILL);
    finish_round();
    ck_assert_uint_eq(analysis.failed_rounds, 1);
    for (size_t i = 0; i < 2; i++) {
        ck_assert(dossier_of(i)->has_failed);
        ck_assert_int_eq(dossier_of(i)->judgement.standing, STANDING_UNKNOWN);
    }
    analysis.dossiers.items[0].tried_ns = 0; // so that it is first
    tick_with(1);
    finish_round();
    ck_assert(!dossier_of(0)->has_failed);
    ck_assert(dossier_of(1)->has_failed);
}

START_TEST(an_idle_program_gives_up_its_place_and_a_busy_one_does_not) {
    start_hosts(HOST, 1);
    shell_ok("%s", "for i in {1..49}; do ln -s /bin/ls p$i; HEAPSIEVE_OUTPUT=d/%e.heap "
                   "LD_PRELOAD=$LIBRARY ./p$i; done");
    fleet_refresh(&fleet);
    for (size_t i = 0; i < fleet.programs.count; i++)
        fleet.programs.items[i].active_ns -= UINT64_C(3601000000000);
    shell_ok("HEAPSIEVE_OUTPUT=d/ls.heap LD_PRELOAD=$LIBRARY /bin/ls");
    fleet_refresh(&fleet);
    ck_assert_uint_eq(fleet.programs.count, MOST_PROGRAMS / 2);
    ck_assert_str_eq(fleet.programs.items[0].name, "metered");
    ck_assert_str_eq(fleet.programs.items[1].name, "ls");
    ck_assert_double_eq((double)fleet.programs.items[1].allocated_bytes,
                        number_at(report_of("d/ls.heap"), "totals.allocated_bytes"));
}

START_TEST(a_process_in_a_container_has_both_pids) {
    if (shell("unshare -Urpf true").status) {
        printf("skipped %s: this user cannot make a pid namespace\n", tcase_name());
        return;
    }
    start_hosts("unshare -Urpf --kill-child " HOST, 1);
    const struct fleet_process *process = &fleet.processes.items[0];
    ck_assert_uint_eq(process->own_pid, 1);
    assert_contains(read_file(formatted("/proc/%u/status", process->pid)),
                    formatted("\t%u\t1\n", process->pid));
    ck_assert(fleet_matches(&fleet, process, (struct fleet_choice){.pid = process->pid}));
    ck_assert(!fleet_matches(&fleet, process, (struct fleet_choice){.pid = 1}));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, no_round_begins_in_debt_and_each_is_paid_for);
    tcase_add_test(tests, after_a_round_dies_each_process_goes_alone);
    tcase_add_test(tests, an_idle_program_gives_up_its_place_and_a_busy_one_does_not);
    tcase_add_test(tests, a_process_in_a_container_has_both_pids);
}
