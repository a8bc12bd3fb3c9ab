#include "tests/trace/target.h"

#include "report/process/proc.h"
#include "sampler/proc/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct board *board;

pid_t start_target(int (*body)(int), int argument) {
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, getppid());
        _exit(body(argument));
    }
    AWAIT(board->is_ready);
    return pid;
}

void end_target(pid_t pid) {
    int status;
    board->must_end = true;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, 0);
}

int idle(int unused) {
    (void)unused;
    board->is_ready = true;
    AWAIT(board->must_end);
    return 0;
}

void grow_large(void) {
    ck_assert(mmap(NULL, 17 << 20, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

void freeze(pid_t pid, struct image *image) {
    ck_assert(freeze_process(&(struct freeze_request){.pid = (uint32_t)pid}, image));
}

void visit(pid_t pid) {
    struct image image;
    freeze(pid, &image);
    ck_assert(image_release(&image));
    image_free(&image);
}

char *refusal_of(pid_t pid) {
    struct image image;
    FILE *old = stderr;
    char *text;
    size_t bytes;
    stderr = open_memstream(&text, &bytes);
    bool is_frozen = freeze_process(&(struct freeze_request){.pid = (uint32_t)pid}, &image);
    image_free(&image);
    fclose(stderr);
    stderr = old;
    return is_frozen ? formatted("it was frozen") : text;
}

char state_of(pid_t pid) {
    char text[1024];
    if (hs_proc_read(formatted("/proc/%d/stat", pid), text, sizeof text) <= 0) return 'X';
    return strrchr(text, ')')[2];
}

pid_t child_of(pid_t pid) {
    pid_list children = proc_descendants((uint32_t)pid);
    return children.count ? (pid_t)children.items[0] : 0;
}
