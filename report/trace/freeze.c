#include "report/trace/freeze.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/trace/memory.h"
#include "sampler/proc/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#ifdef __x86_64__
static bool close_frozen(void *data) {
    struct live_memory *live = data;
    for (size_t i = 0; i < live->image->threads.count; i++)
        ptrace(PTRACE_DETACH, live->image->threads.items[i].tid, 0, 0);
    live_close(live);
    free(live);
    return true;
}

static bool add_thread(struct image *image, uint32_t tid) {
    struct user_regs_struct r;
    struct user_fpregs_struct f;
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
        waitpid((pid_t)tid, NULL, __WALL) < 0 || ptrace(PTRACE_GETREGS, tid, 0, &r) ||
        ptrace(PTRACE_GETFPREGS, tid, 0, &f))
        return false;
    struct image_thread thread = {.tid = tid,
                                  .thread_pointer = r.fs_base,
                                  .registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
                                                r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
                                                r.r14, r.r15, r.rip}};
    memcpy(thread.vector_words, f.xmm_space, sizeof f.xmm_space);
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/comm", tid);
    hs_proc_read(path, thread.name, sizeof thread.name);
    thread.name[strcspn(thread.name, "\n")] = 0;
    PUSH(image->threads, thread);
    return true;
}

bool freeze_process(const struct freeze_request *request, struct image *image) {
    *image = (struct image){.pid = request->pid};
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task", request->pid);
    DIR *tasks = opendir(path);
    for (struct dirent *entry; tasks && (entry = readdir(tasks));)
        if (entry->d_name[0] != '.') add_thread(image, (uint32_t)strtoul(entry->d_name, NULL, 10));
    if (tasks) closedir(tasks);
    if (!image->threads.count) return complain("cannot stop process %u", request->pid);
    image->command = intern(&image->strings, image->threads.items[0].name);
    struct live_memory *live = zeroed(1, sizeof *live);
    bool is_open =
        live_open(live, request->pid, image) && live_read_regions(live, request->pid, true);
    image->source.close = close_frozen;
    if (!is_open) return complain("cannot read process %u: %s", request->pid, strerror(errno));
    if (request->while_stopped) request->while_stopped(request->data);
    return true;
}
#else
bool freeze_process(const struct freeze_request *request, struct image *image) {
    *image = (struct image){.pid = request->pid};
    return complain("only x86-64 processes can be scanned");
}
#endif
