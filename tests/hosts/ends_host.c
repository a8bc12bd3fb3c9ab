// Allocates, and then ends, waits or keeps busy in the way that its argument names.
#include "tests/hosts/faults_sites.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static struct progress unshared, *progress = &unshared;

// Keeps one block in eight. The rest rise and fall, so that new peaks come all the time.
static void *churn(void *unused) {
    void *held[64];
    for (unsigned site = 0; site < 1U << 24;) {
        for (unsigned i = 0; i < 64; i++, progress->allocations++)
            held[i] = allocate_at(site++ % 4096);
        for (unsigned i = 8; i < 64; i++, progress->frees++) free(held[i]);
    }
    return unused;
}

static void start(void *(*function)(void *)) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0);
}

static void keep_busy(const char *path) {
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    REQUIRE(progress != MAP_FAILED);
    for (int i = 1; i < BUSY_THREADS; i++) start(churn);
    churn(NULL);
}

static void leave(int signal_number) {
    (void)signal_number;
    if (progress->allocations > BLOCKS) _exit(HOST_STATUS);
}

// The handler mostly interrupts the library, often while the other thread is in it too.
static void exit_from_handler(void) {
    keep_blocks(4096, BLOCKS);
    signal(SIGALRM, leave);
    start(churn);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    churn(NULL);
}

// Tells its pid, and waits for the end of its input.
static void *await_test(void *unused) {
    char text[16];
    REQUIRE(write(STDOUT_FILENO, text, snprintf(text, sizeof text, "%d\n", getpid())) > 0);
    _exit((int)read(STDIN_FILENO, &unused, 1));
}

static void *await_without_main(void *unused) {
    for (char byte; readlink("/proc/self/exe", &byte, 1) > 0;) usleep(1000);
    return await_test(unused);
}

static void await_in_child(long child) {
    if (child == 0) await_test(NULL);
}

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (IS("busy")) keep_busy(argv[2]);
    if (IS("handler")) exit_from_handler();
    keep_blocks(0, BLOCKS);
    if (IS("kill")) raise(SIGKILL);
    if (IS("segv")) *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0) = 0;
    if (IS("abort")) abort();
    if (IS("_exit")) _exit(HOST_STATUS);
    if (IS("quick_exit")) quick_exit(HOST_STATUS);
    if (IS("raw_exit")) syscall(SYS_exit_group, HOST_STATUS);
    if (IS("exec")) execle("/bin/sh", "sh", "-c", "exit 3", NULL, (char *[]){NULL});
    if (IS("failed_exec") && execl("/", "/", NULL)) raise(SIGKILL);
    if (IS("wait")) await_test(NULL);
    if (IS("wait_in_fork")) await_in_child(fork());
    if (IS("wait_in_clone")) await_in_child(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    if (IS("wait_in_thread")) {
        start(await_without_main);
        syscall(SYS_exit, 0);
    }
    return HOST_STATUS;
}
