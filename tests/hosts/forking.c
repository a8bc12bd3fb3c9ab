// Makes children in every way. The parent calls `marked` once, and so does each child that may.
#include "tests/hosts/modes.h"

#include <errno.h>

#include <link.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

SITE static void in_child(void) {
    marked();
}

static void with_child_of(pid_t (*make)(void)) {
    void *inherited = malloc(1 << 20);
    marked();
    pid_t child = make();
    if (!child) {
        free(inherited);
        in_child();
        _exit(0);
    }
    await_success(child);
    keep(inherited);
}

static pid_t clone_by_trap(void) {
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void without_handlers(void) {
    with_child_of(_Fork);
}

static void raw_clone(void) {
    with_child_of(clone_by_trap);
}

// Registered before the library's own, so that it runs first.
static void register_handler(int count, char **arguments, char **variables) {
    (void)variables;
    if (count > 1 && strcmp(arguments[1], "early_handler") == 0)
        pthread_atfork(NULL, NULL, in_child);
}
__attribute__((section(".preinit_array"), used)) static __typeof__(register_handler) *early =
    register_handler;

static void early_handler(void) {
    with_child_of(fork);
}

static void nothing(void) {}

static void shared_memory(void) {
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): the hazard itself
    if (!child) _exit(0);
    await_success(child);
    char *arguments[] = {program_invocation_name, "nothing", NULL};
    REQUIRE(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    await_success(child);
    marked();
}

static void daemonize(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    marked();
    pid_t child = fork();
    if (!child) {
        REQUIRE(daemon(0, 0) == 0);
        dup2(ends[1], 0);
        closefrom(1);
        in_child();
        exit(0);
    }
    close(ends[1]);
    await_success(child);
    char byte;
    REQUIRE(read(ends[0], &byte, 1) == 0);
}

static void fork_marking_child(void) {
    pid_t child = fork();
    if (!child) {
        alarm(100);
        in_child();
        _exit(0);
    }
    await_success(child);
}

static void *fork_often(void *unused) {
    for (int i = 0; i < 5; i++) {
        for (int j = 0; j < 300; j++) free(malloc(3000));
        fork_marking_child();
    }
    return unused;
}

static void storm(void) {
    pthread_t threads[8];
    marked();
    for (int i = 0; i < 8; i++) threads[i] = start_thread(fork_often, NULL, 0);
    for (int i = 0; i < 8; i++) join(threads[i]);
}

static pthread_barrier_t barrier;

static int hold_loader(struct dl_phdr_info *info, size_t bytes, void *unused) {
    (void)info, (void)bytes, (void)unused;
    marked();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return 1;
}

static void *iterate_modules(void *unused) {
    dl_iterate_phdr(hold_loader, NULL);
    return unused;
}

// One thread allocates under the loader's lock and keeps it, while another allocates and forks.
static void loader_locked(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(iterate_modules, NULL, 0);
    pthread_barrier_wait(&barrier);
    marked();
    fork_marking_child();
    pthread_barrier_wait(&barrier);
    join(thread);
}

static void twins(void) {
    for (int i = 0; i < 4; i++) {
        pid_t child = fork();
        if (!child) {
            for (int j = 0; j < 1000; j++) in_child();
            exit(0);
        }
        await_success(child);
    }
}

MAIN_OF_MODES(MODE(without_handlers), MODE(raw_clone), MODE(early_handler), MODE(shared_memory),
              MODE(nothing), MODE(daemonize), MODE(storm), MODE(loader_locked), MODE(twins))
