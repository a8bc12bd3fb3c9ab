// Allocates very early and very late, and changes the process under the library's feet.
#include "tests/hosts/modes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <sys/stat.h>

static void before_libc(int count, char **arguments, char **variables) {
    (void)variables;
    if (count > 1 && strcmp(arguments[1], "preinit") == 0) marked();
}
__attribute__((section(".preinit_array"), used)) static __typeof__(before_libc) *early =
    before_libc;

static void preinit(void) {}

static void plain(void) {
    REQUIRE(!dlerror());
    marked();
}

static void *freed_last;

__attribute__((destructor)) static void destruct(void) {
    if (freed_last) marked();
    free(freed_last);
}

SITE static void released(void) {
    freed_last = malloc(1 << 20);
}

static void late(void) {
    released();
    atexit(marked);
}

static void abrupt(void) {
    marked();
    _exit(3);
}

// Each path of calls is a stack of its own, so that the profile must grow.
SITE static void branch(int depth) {
    if (!depth) {
        free(malloc(20000));
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
}

static void close_all(void) {
    closefrom(3);
    REQUIRE(mkdir("elsewhere", 0700) == 0 || errno == EEXIST);
    REQUIRE(chdir("elsewhere") == 0);
    for (int i = 3; i < 8; i++) REQUIRE(open("file", O_RDWR | O_CREAT, 0600) == i);
    branch(9);
    marked();
    struct stat status;
    for (int i = 3; i < 8; i++)
        REQUIRE(fstat(i, &status) == 0 && status.st_size == 0 && lseek(i, 0, SEEK_CUR) == 0);
    REQUIRE(dup(0) == 8);
}

static int count_entries(const char *path) {
    DIR *directory = opendir(path);
    REQUIRE(directory);
    int count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

// Prints what a thread, a handler or a descriptor of the library's would change.
static void no_trace(void) {
    branch(9);
    marked();
    printf("%d threads, %d descriptors\n", count_entries("/proc/self/task"),
           count_entries("/proc/self/fd"));
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int i = 1; i < NSIG; i++) {
        struct sigaction action = {0};
        sigaction(i, NULL, &action);
        printf("%d%d", action.sa_handler != SIG_DFL, sigismember(&blocked, i));
    }
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    kill(getpid(), SIGUSR1);
    int number;
    REQUIRE(sigwait(&blocked, &number) == 0 && number == SIGUSR1);
    printf("\nunshare: %d\n", unshare(CLONE_THREAD)); // fails in a process with several threads
}

static void main_leaves(void) {
    start_thread(marking_thread, NULL, 0);
    pthread_exit(NULL);
}

static void keeps_errno(void) {
    marked();
    errno = EDOM;
    branch(9);
    printf("%d\n", errno);
}

static void float_state(void) {
    free(malloc(20000));
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    branch(9);
    int flags = fetestexcept(FE_ALL_EXCEPT), rounding = fegetround();
    printf("%x %x\n", flags, rounding);
    fflush(stdout);
}

// The traps stay on through a thread's start and end, a fork and the exit.
static void float_traps(void) {
    feenableexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 20; i++) marked();
    join(start_thread(marking_thread, NULL, 0));
    pid_t child = fork();
    if (!child) {
        marked();
        exit(0);
    }
    await_success(child);
    REQUIRE(fegetexcept() == FE_ALL_EXCEPT);
}

MAIN_OF_MODES(MODE(preinit), MODE(plain), MODE(late), MODE(abrupt), MODE(close_all), MODE(no_trace),
              MODE(main_leaves), MODE(keeps_errno), MODE(float_state), MODE(float_traps))
