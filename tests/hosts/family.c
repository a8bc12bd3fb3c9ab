// Keeps 1,000 bytes, forks a child that keeps 20,000, keeps 300 more, and through the exec function
// that its argument names becomes a program that keeps 4,000. A first exec fails.
#include "tests/hosts/host.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

SITE static void *before_fork(void) {
    return malloc(1000);
}
SITE static void *in_child(void) {
    return malloc(20000);
}
SITE static void *after_fork(void) {
    return malloc(300);
}
SITE static void *after_exec(void) {
    return malloc(4000);
}

static int replace(const char *how, char *path) {
    char word[] = "replaced", *arguments[] = {path, word, NULL};
    if (strcmp(how, "execl") == 0) return execl(path, path, word, NULL);
    if (strcmp(how, "execle") == 0) return execle(path, path, word, NULL, environ);
    if (strcmp(how, "execlp") == 0) return execlp(path, path, word, NULL);
    if (strcmp(how, "execv") == 0) return execv(path, arguments);
    if (strcmp(how, "execvp") == 0) return execvp(path, arguments);
    if (strcmp(how, "execvpe") == 0) return execvpe(path, arguments, environ);
    if (strcmp(how, "fexecve") == 0) return fexecve(open(path, O_RDONLY), arguments, environ);
    return execve(path, arguments, environ);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "replaced") == 0) {
        keep(after_exec());
        return 7;
    }
    void *inherited = before_fork();
    pid_t child = fork();
    if (child == 0) {
        free(inherited);
        keep(in_child());
        return 0;
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
    keep(inherited);
    keep(after_fork());
    return replace(argv[1], argv[0]);
}
