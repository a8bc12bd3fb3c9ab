// However and whenever a process ends, its profile opens and holds every finished sample.
#include "sampler/maths.h"
#include "tests/faults/tracer.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
    const char *how;
    int status;
    const char *ended;
    const char *ended_by; // or NULL
    const char *words;
} ends[] = {
    {"return", HOST_STATUS, "exit", "exit", "exited with 3"},
    {"_exit", HOST_STATUS, "exit", "quick_exit", "exited with 3"},
    {"quick_exit", HOST_STATUS, "exit", "quick_exit", "exited with 3"},
    {"exec", HOST_STATUS, "abrupt", "exec", "called exec"},
    {"kill", 128 + SIGKILL, "abrupt", NULL, "ended abruptly"},
    {"segv", 128 + SIGSEGV, "abrupt", NULL, "ended abruptly"},
    {"abort", 128 + SIGABRT, "abrupt", NULL, "ended abruptly"},
    {"raw_exit", HOST_STATUS, "abrupt", NULL, "ended abruptly"},
    {"failed_exec", 128 + SIGKILL, "abrupt", NULL, "ended abruptly"},
};

START_TEST(a_profile_says_how_its_process_ended) {
    ck_assert_int_eq(run_profiled(0, EXACT, formatted("$HOSTS/ends_host %s", ends[_i].how)).status,
                     ends[_i].status);
    json_t *report = report_of("profiles");
    assert_sum(report, "allocate_at", "live.bytes", BLOCKS * BLOCK_BYTES);
    assert_sum(report, "allocate_at", "peak.bytes", BLOCKS * BLOCK_BYTES);
    ck_assert_str_eq(string_at(report, "process.ended"), ends[_i].ended);
    ck_assert_pstr_eq(json_string_value(value_at(report, "process.ended_by")), ends[_i].ended_by);
    assert_contains(shell_ok("$HEAPSIEVE report profiles"), ends[_i].words);
}
END_TEST

START_TEST(a_profile_in_memory_is_written_at_each_end_that_is_seen) {
    run_profiled(0, EXACT " HEAPSIEVE_LIVE=0", formatted("$HOSTS/ends_host %s", ends[_i].how));
    if (ends[_i].ended_by || strcmp(ends[_i].how, "failed_exec") == 0)
        assert_sum(report_of("profiles"), "allocate_at", "live.bytes", BLOCKS * BLOCK_BYTES);
    else
        ck_assert_str_eq(shell_ok("ls profiles"), "");
}
END_TEST

START_TEST(a_handler_may_exit_while_another_thread_records) {
    for (int run = 0; run < 40; run++) {
        clear_profiles();
        ck_assert_int_eq(shell(PROFILED "HEAPSIEVE_LIVE=0 $HOSTS/ends_host handler").status,
                         HOST_STATUS);
        struct summary summary = summary_of(PROFILE);
        ck_assert_int_eq(summary.header.end, HS_END_QUICK_EXIT);
        ck_assert_int_ne(access("profiles/a.1.heap", F_OK), 0);
        // So many came before the second thread, and as many after. Those may still be waiting,
        // if the handler's thread lost its processor while it had the lock.
        double blocks = summary.views[VIEW_TOTAL].count;
        ck_assert_double_ge(blocks, BLOCKS);
        ck_assert_double_ge(blocks + summary.header.deferred_records, 2 * BLOCKS);
    }
}
END_TEST

// On tmpfs, a profile always counts the records that wait for a thread which was held up.
static void remove_from_tmpfs(void) {
    shell("rm -rf \"$(readlink profiles)\"");
}

static struct progress *share_progress(void) {
    shell_ok("ln -s \"$(mktemp -d -p /dev/shm)\" profiles");
    atexit(remove_from_tmpfs);
    int descriptor = open("progress", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    ck_assert_int_eq(ftruncate(descriptor, sizeof(struct progress)), 0);
    return mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

static pid_t start_busy(struct progress *progress) {
    char *const arguments[] = {BUILD_DIR "/tests/hosts/ends_host", "busy", "progress", NULL};
    pid_t host;
    progress->allocations = progress->frees = 0;
    clear_profiles();
    ck_assert_int_eq(posix_spawn(&host, *arguments, NULL, NULL, arguments, profiled_environment),
                     0);
    return host;
}

static void await_allocations(pid_t host, const struct progress *progress, uint64_t count) {
    while (progress->allocations < count) {
        if (waitpid(host, NULL, WNOHANG)) ck_abort_msg("the host ended by itself");
        usleep(20);
    }
}

static void kill_host(pid_t host) {
    int status;
    kill(host, SIGKILL);
    ck_assert(waitpid(host, &status, 0) == host && status == SIGKILL);
}

// Each thread may have a call in flight, and starting a thread allocates once.
enum { SLACK_BLOCKS = 2 * BUSY_THREADS };

static void check_killed(const struct progress *progress) {
    double allocations = (double)progress->allocations, frees = (double)progress->frees;
    if (!allocations && access(PROFILE, F_OK) != 0) return;
    struct summary summary = summary_of(PROFILE);
    const struct hs_tally *views = summary.views;
    ck_assert(!summary.running && summary.header.end == HS_END_NONE);
    double deferred = summary.header.deferred_records;
    ck_assert_double_ge(views[VIEW_TOTAL].bytes, (allocations - deferred) * BLOCK_BYTES);
    ck_assert_double_le(views[VIEW_TOTAL].count, allocations + SLACK_BLOCKS);
    ck_assert_double_le(fabs(views[VIEW_LIVE].count - (allocations - frees)),
                        SLACK_BLOCKS + deferred);
    ck_assert_double_le(views[VIEW_LIVE].bytes, views[VIEW_PEAK].bytes + BLOCK_BYTES);
    ck_assert_double_le(fabs(views[VIEW_PEAK].bytes - summary.header.peak_bytes), BLOCK_BYTES);
}

// A third come by the clock, around start-up. The rest come while the file grows.
START_TEST(a_thousand_kills_lose_no_finished_sample_unsaid) {
    struct progress *progress = share_progress();
    uint64_t seed = 1;
    for (int run = 0; run < 1000; run++) {
        pid_t host = start_busy(progress);
        if (run % 3) await_allocations(host, progress, 1 + hs_random(&seed) % 1000);
        usleep(hs_random(&seed) % (run % 3 ? 100 : 1500));
        kill_host(host);
        check_killed(progress);
    }
}
END_TEST

START_TEST(a_kill_at_each_system_call_leaves_a_sound_profile_or_none_yet) {
    double blocks = 0;
    for (struct tampering kill = {.first = 1};; kill.first++) {
        int status = run_tampered(&kill, "none").status;
        if (kill.hit < 0) break;
        ck_assert_int_eq(status, 128 + SIGKILL);
        // The file is there from the time that it is linked, long before the first block.
        if (!blocks && access(PROFILE, F_OK) != 0) continue;
        struct summary summary = summary_of(PROFILE);
        blocks = summary.views[VIEW_TOTAL].count;
        ck_assert_double_eq(summary.views[VIEW_LIVE].bytes, blocks * BLOCK_BYTES);
    }
    ck_assert_double_eq(blocks, BLOCKS);
}
END_TEST

// Sites are read at different moments, so the bounds are the host's counts before and after.
static void check_racing(const struct progress *progress) {
    double frees_before = (double)progress->frees, before = (double)progress->allocations;
    struct summary summary = summary_of(PROFILE);
    double after = (double)progress->allocations + SLACK_BLOCKS;
    ck_assert(summary.running);
    before -= summary.header.deferred_records;
    frees_before -= summary.header.deferred_records;
    ck_assert_double_ge(summary.views[VIEW_TOTAL].count, before);
    ck_assert_double_le(summary.views[VIEW_TOTAL].count, after);
    ck_assert_double_le(summary.views[VIEW_LIVE].count, after - frees_before);
    // One block in eight is never freed, and each thread holds 64 more at most.
    ck_assert_double_ge(summary.views[VIEW_PEAK].count, before / 8);
    ck_assert_double_le(summary.views[VIEW_PEAK].count,
                        after / 8 + (after - before) + 64 * BUSY_THREADS + SLACK_BLOCKS);
}

START_TEST(a_reader_may_race_a_busy_writer) {
    struct progress *progress = share_progress();
    for (int run = 0; run < 20; run++) {
        pid_t host = start_busy(progress);
        await_allocations(host, progress, 1);
        for (int reads = 0; reads < 25; reads++) check_racing(progress);
        kill_host(host);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_profile_says_how_its_process_ended, 0, COUNT_OF(ends));
    tcase_add_loop_test(tests, a_profile_in_memory_is_written_at_each_end_that_is_seen, 0,
                        COUNT_OF(ends));
    tcase_add_test(tests, a_handler_may_exit_while_another_thread_records);
    tcase_add_test(tests, a_thousand_kills_lose_no_finished_sample_unsaid);
    tcase_add_test(tests, a_kill_at_each_system_call_leaves_a_sound_profile_or_none_yet);
    tcase_add_test(tests, a_reader_may_race_a_busy_writer);
}
