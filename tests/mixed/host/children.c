// Children of every kind. Each is waited for at once, and its status joins the digest.
#include "tests/mixed/host/script.h"

#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 34)
#define _Fork() (pid_t) syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
#endif

static void await(pid_t child) {
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status)) fprintf(stderr, "a child got signal %d\n", WTERMSIG(status));
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) < STATUSES);
    ADD(image.digest, (uint64_t)WEXITSTATUS(status));
}

// The child goes on in the same script, and so meets the stacks that its parent knew.
static void become_child(struct script *script) {
    image.is_first = false;
    image.forks++;
    image.digest = 0;
    image.count = (struct count){.jumps = image.count.jumps};
    script->random = next_random(&script->random);
    script->steps = 1 + choose_length(script) / 2;
    script->depth++;
    script->is_last = true;
    script->is_main = script->has_company = false;
    script->own_fiber = NULL;
    memset(script->threads, 0, sizeof script->threads);
}

void fork_child(struct script *script) {
    enum { WITHOUT_HANDLERS, RAW_CLONE, KINDS = 4 };
    unsigned kind = pick(script, KINDS);
    // An attach borrows a blocked thread, which then holds the loader's lock and the allocator's.
    bool may_be_locked = image.may_be_attached && syscall(SYS_gettid) != getpid();
    bool may_go_on =
        (is_alone(script) && !may_be_locked) || (kind > RAW_CLONE && image.has_fork_handlers);
    lock_loader();
    pid_t child = kind > RAW_CLONE           ? fork()
                  : kind == WITHOUT_HANDLERS ? _Fork()
                                             : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    unlock_loader();
    if (child) {
        await(child);
        return;
    }
    become_child(script);
    if (!may_go_on) end_at_once(script);
}

SITE static pid_t vfork_and_exec(const char *path, char **arguments) {
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child) return child;
    execve(path, arguments, image.environment);
    _exit(1);
}

void spawn_child(struct script *script) {
    struct command command;
    next_command(script, false, &command);
    pid_t child = 0;
    if (one_in(script, 2))
        child = vfork_and_exec(one_in(script, 4) ? "absent" : image.path, command.arguments);
    else
        REQUIRE(!posix_spawn(&child, image.path, NULL, NULL, command.arguments, image.environment));
    await(child);
}
