// Allocates a little, brings about each fault that its arguments name, and allocates a lot more.
// It checks that the library leaves no trace in errno, the signals or the descriptors.
#include "tests/hosts/faults_sites.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROFILE "profiles/a.heap"

static void limit(int resource, rlim_t most) {
    REQUIRE(setrlimit(resource, &(struct rlimit){most, most}) == 0);
}

// The allocator gets its memory first, so that only the library goes short.
static void limit_memory(int resource) {
    static void *reserve[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) reserve[i] = allocate_at(0);
    keep(allocate_at(0));
    for (int i = 0; i < BLOCKS; i++) free(reserve[i]);
    limit(resource, 4096);
}

static void fork_child(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        keep_blocks(0, CHILD_BLOCKS);
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// Someone who is not root can still lose the right to open the profile.
static void drop_uid(void) {
    REQUIRE((geteuid() == 0 && syscall(SYS_setuid, 65534) == 0) || chmod(PROFILE, 0) == 0);
}

static int raw_chroot(const char *path) {
    return (int)syscall(SYS_chroot, path);
}

static void enter_jail(int (*enter)(const char *)) {
    if (enter("jail") != 0 && (unshare(CLONE_NEWUSER) != 0 || enter("jail") != 0))
        _exit(NOT_ALLOWED_STATUS);
}

static void break_stderr(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[0]) == 0);
}

// Lets the test act between the two parts.
static void await_test(void) {
    char byte;
    REQUIRE(write(STDOUT_FILENO, "0\n", 2) == 2 && read(STDIN_FILENO, &byte, 1) == 0);
}

#define IS(name) (strcmp(fault, name) == 0)

static void bring_about(const char *fault) {
    if (IS("file_size")) limit(RLIMIT_FSIZE, 20000);
    if (IS("address_space")) limit_memory(RLIMIT_AS);
    if (IS("data")) limit_memory(RLIMIT_DATA);
    if (IS("descriptors")) limit(RLIMIT_NOFILE, 0);
    if (IS("uid")) drop_uid();
    if (IS("chroot")) enter_jail(raw_chroot);
    if (IS("libc_chroot")) enter_jail(chroot);
    if (IS("libc_uid") && setuid(65534) != 0) _exit(NOT_ALLOWED_STATUS);
    if (IS("chdir")) REQUIRE(chdir("/") == 0);
    if (IS("delete")) REQUIRE(unlink(PROFILE) == 0);
    if (IS("replace")) REQUIRE(rename("other", PROFILE) == 0);
    if (IS("rename")) REQUIRE(rename(PROFILE, "profiles/b.heap") == 0);
    if (IS("rename_directory")) REQUIRE(rename("profiles", "moved") == 0);
    if (IS("delete_directory")) REQUIRE(unlink(PROFILE) == 0 && rmdir("profiles") == 0);
    if (IS("close_stderr")) REQUIRE(close(STDERR_FILENO) == 0);
    if (IS("reuse_stderr")) REQUIRE(dup2(creat("data", 0600), STDERR_FILENO) >= 0);
    if (IS("break_stderr")) break_stderr();
    if (IS("fork")) fork_child();
    if (IS("wait")) await_test();
}

static int first_free_descriptor(void) {
    int descriptor = 0;
    while (fcntl(descriptor, F_GETFD) >= 0) descriptor++;
    return descriptor;
}

static void keep_without_trace(unsigned first_site, unsigned count) {
    int descriptor = first_free_descriptor();
    errno = EDOM;
    keep_blocks(first_site, count);
    REQUIRE(errno == EDOM);
    REQUIRE(first_free_descriptor() == descriptor);
    sigset_t blocked;
    sigemptyset(&blocked);
    REQUIRE(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigisemptyset(&blocked));
}

// Faults after "then" come after the last allocation.
int main(int argc, char **argv) {
    int next = 1;
    keep_without_trace(0, EARLY_BLOCKS);
    while (next < argc && strcmp(argv[next], "then") != 0) bring_about(argv[next++]);
    keep_without_trace(EARLY_BLOCKS, BLOCKS - EARLY_BLOCKS);
    while (next < argc) bring_about(argv[next++]);
    REQUIRE(write(STDOUT_FILENO, HOST_OUTPUT, strlen(HOST_OUTPUT)) > 0);
    return HOST_STATUS;
}
