// usage: seeds [--attach] FIRST LAST [VARIABLE=VALUE]
// Runs the host with each seed, bare and profiled, and prints each failure. The seed also picks the
// allocator and the settings, to which the last argument adds. $LIBRARY names another library.
// With --attach nothing is preloaded. The host is attached and detached at random moments instead.
#include "tests/hosts/host.h"
#include "tests/mixed/judge.h"
#include "tests/mixed/random.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 30, HUNG = -1, FIRST_BAD_STATUS = 64, TEXT_BYTES = 4096 };
enum { MOST_DELAY_US = 30000 };

struct run {
    char command[2 * TEXT_BYTES];
    int pid;
    int status;              // as a shell gives it, or HUNG
    char output[TEXT_BYTES]; // with the errors
};

static const char *library, *extra_setting;
static struct checked checked;
static bool attaches;
static unsigned attached, detached, refused;

static void on_alarm(int number) {
    (void)number;
}

static bool has_ended(int pid) {
    siginfo_t details = {0};
    REQUIRE(waitid(P_PID, (id_t)pid, &details, WEXITED | WNOHANG | WNOWAIT) == 0);
    return details.si_pid != 0;
}

// The host may end or exec at any moment, so the command may refuse. It may not crash or hang.
static bool order(const char *verb, int pid, const char *flags) {
    char line[TEXT_BYTES];
    snprintf(line, sizeof line, "timeout %d '%s/heapsieve' %s %d %s >>commands 2>&1",
             PATIENCE_SECONDS, BUILD_DIR, verb, pid, flags);
    int status = system(line);
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) < FIRST_BAD_STATUS);
    refused += status != 0;
    return status == 0;
}

static void attach_until_end(int pid, uint64_t random) {
    for (time_t end = time(NULL) + PATIENCE_SECONDS; time(NULL) < end;) {
        usleep((useconds_t)(next_random(&random) % MOST_DELAY_US));
        if (has_ended(pid)) return;
        bool is_exact = next_random(&random) % 2;
        if (!order("attach", pid, is_exact ? "--output . --interval exact" : "--output ."))
            continue;
        attached++;
        usleep((useconds_t)(next_random(&random) % MOST_DELAY_US));
        if (!has_ended(pid)) detached += order("detach", pid, "");
    }
}

// Unless `attach_seed` is zero, it picks the moments at which to attach.
static void execute(struct run *run, uint64_t attach_seed) {
    int output = open("output", O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600), status;
    char line[sizeof run->command + 8];
    snprintf(line, sizeof line, "exec %s", run->command);
    run->pid = fork();
    REQUIRE(output >= 0 && run->pid >= 0);
    if (run->pid == 0) {
        setpgid(0, 0);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    if (attach_seed) attach_until_end(run->pid, attach_seed);
    alarm(PATIENCE_SECONDS);
    if (waitpid(run->pid, &status, 0) == run->pid) {
        run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else {
        kill(-run->pid, SIGKILL);
        waitpid(run->pid, &status, 0);
        run->status = HUNG;
    }
    alarm(0);
    ssize_t bytes = pread(output, run->output, sizeof run->output - 1, 0);
    run->output[bytes > 0 ? bytes : 0] = '\0';
    close(output);
}

static void empty_directory(void) {
    glob_t found = {0};
    glob("*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) unlink(found.gl_pathv[i]);
    globfree(&found);
}

#define ONE_OF(random, ...)                               \
    ((const char *[]){__VA_ARGS__})[next_random(random) % \
                                    (sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

// Returns whether the profiled run records every block.
static bool write_commands(unsigned long seed, struct run *bare, struct run *profiled) {
    uint64_t random = ~(uint64_t)seed;
    const char *allocator = ONE_OF(&random, "", "", "", "libjemalloc.so.2",
                                   "libtcmalloc_minimal.so.4", "libmimalloc.so.2");
    const char *interval = ONE_OF(&random, "auto", "2048", "exact", "exact");
    const char *mmap = ONE_OF(&random, "0", "0", "1"), *live = ONE_OF(&random, "1", "1", "1", "0");
    const char *host = BUILD_DIR "/tests/mixed/mixed_host";
    snprintf(bare->command, sizeof bare->command, "env %sLD_PRELOAD='%s' '%s' %lu",
             attaches ? "LINGER=0 " : "", allocator, host, seed);
    snprintf(profiled->command, sizeof profiled->command,
             "env LD_PRELOAD='%s %s' HEAPSIEVE_INTERVAL=%s HEAPSIEVE_MMAP=%s HEAPSIEVE_LIVE=%s "
             "HEAPSIEVE_SEED=%lu %s '%s' %lu",
             library, allocator, interval, mmap, live, seed, extra_setting, host, seed);
    if (attaches)
        snprintf(profiled->command, sizeof profiled->command,
                 "env LINGER=1 LD_PRELOAD='%s' %s '%s' %lu", allocator, extra_setting, host, seed);
    return strcmp(interval, "exact") == 0;
}

static bool fail(unsigned long seed, const char *wrong, const struct run *run) {
    size_t bytes = strlen(run->output);
    printf("seed %lu: %s\n  to replay: %s\n  status %d, after: ", seed, wrong, run->command,
           run->status);
    for (const char *at = run->output + (bytes > 200 ? bytes - 200 : 0); *at; at++)
        putchar(*at == '\n' ? ' ' : *at);
    putchar('\n');
    return false;
}

static bool passes(unsigned long seed) {
    static struct run bare, profiled;
    bool is_exact = write_commands(seed, &bare, &profiled);
    execute(&bare, 0);
    if (bare.status == HUNG || bare.status >= FIRST_BAD_STATUS)
        return fail(seed, "the host fails without the library", &bare);
    empty_directory();
    execute(&profiled, attaches ? ~(uint64_t)seed : 0);
    const char *wrong = profiled.status == HUNG          ? "it hangs"
                        : profiled.status != bare.status ? "its status differs from the bare run's"
                        : strcmp(profiled.output, bare.output) != 0
                            ? "its output differs from the bare run's"
                        : attaches ? open_profiles(&checked)
                                   : judge_profiles(profiled.pid, is_exact, &checked);
    return !wrong || fail(seed, wrong, &profiled);
}

int main(int count, char **arguments) {
    attaches = count > 1 && strcmp(arguments[1], "--attach") == 0;
    count -= attaches, arguments += attaches;
    if (count != 3 && count != 4) {
        fputs("usage: seeds [--attach] FIRST LAST [VARIABLE=VALUE]\n", stderr);
        return 2;
    }
    unsigned long first = strtoul(arguments[1], NULL, 10), last = strtoul(arguments[2], NULL, 10),
                  failures = 0;
    extra_setting = count == 4 ? arguments[3] : "";
    library = getenv("LIBRARY") ? getenv("LIBRARY") : BUILD_DIR "/libheapsieve.so";
    REQUIRE(first <= last);
    REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) == 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (unsigned long seed = first; seed <= last; seed++) {
        char directory[64];
        snprintf(directory, sizeof directory, "seed-%lu-XXXXXX", seed);
        REQUIRE(mkdtemp(directory) && chdir(directory) == 0);
        bool has_passed = passes(seed);
        if (has_passed) empty_directory();
        REQUIRE(chdir("..") == 0);
        if (has_passed)
            rmdir(directory);
        else
            printf("  its files are in %s\n", directory), failures++;
    }
    printf("%lu of %lu seeds failed; %u profiles read, %u processes held to their exact bytes\n",
           failures, last - first + 1, checked.profiles, checked.exact_processes);
    if (attaches) printf("%u attaches, %u detaches, %u refusals\n", attached, detached, refused);
    return failures != 0 || (attaches && !attached);
}
