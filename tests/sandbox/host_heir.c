// Calls `branch` in a named thread, and then in a child that ends without any exit handler, so
// that only a live profile can show its work.
#include "tests/hosts/modes.h"
#include "tests/sandbox/branch.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

static void *work(void *name) {
    REQUIRE(prctl(PR_SET_NAME, name) == 0);
    branch(LEVELS);
    usleep(200000); // the library then has its periodic work to do
    branch(0);
    return NULL;
}

int main(void) {
    join(start_thread(work, "first-worker", 0));
    pid_t child = fork();
    if (!child) {
        work("second-worker");
        syscall(SYS_exit_group, 0);
    }
    await_success(child);
    return 0;
}
