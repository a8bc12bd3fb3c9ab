#include "report/trace/clone.h"

#include "report/base/clock.h"
#include "report/base/words.h"
#include "report/trace/task.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__

enum { NR_CLOSE_RANGE = 436, UNSHARE_FIRST = 2, EXIT_SECONDS = 30, REAP_SECONDS = 3 };

static uint64_t seconds_from_now(uint64_t seconds) {
    return clock_now_ns(CLOCK_MONOTONIC) + seconds * SECOND_NS;
}

static bool offer_to_oom_killer(uint32_t pid) {
    int file = open(say("/proc/%u/oom_score_adj", pid).text, O_WRONLY | O_CLOEXEC);
    bool is_written = file >= 0 && write(file, "1000", 4) == 4;
    if (file >= 0) close(file);
    return is_written;
}

// The clone's copy of the parent's frame is of no use to it, so its name can lie there.
static const char *prepare(struct clone *clone, const struct injection *parent) {
    static const char name[] = "heapsieve-clone";
    uint32_t pid = clone->thread.tid;
    if (!thread_await_stop(&clone->thread, UINT64_MAX)) return "its clone was killed";
    struct injection own = {
        .thread = &clone->thread, .trampolines = parent->trampolines, .frame = parent->exit_frame};
    if (injection_call(&own, (struct system_call){NR_CLOSE_RANGE, {0, UINT32_MAX, UNSHARE_FIRST}}))
        return "a clone needs the close_range of Linux 5.9";
    if (write_memory(pid, parent->frame, name, sizeof name))
        injection_call(&own, (struct system_call){SYS_prctl, {PR_SET_NAME, parent->frame}});
    return offer_to_oom_killer(pid) && space_open(&clone->space, pid)
               ? NULL
               : "its clone's entries in /proc could not be opened";
}

// It shares the table of descriptors until it drops it, and so never keeps a closed one open.
const char *clone_make(struct clone *clone, struct traced_thread *parent,
                       struct trampolines trampolines) {
    struct injection injection;
    if (!injection_begin(&injection, parent, trampolines)) return "its state could not be saved";
    int64_t result = injection_call(
        &injection, (struct system_call){SYS_clone, {CLONE_FILES, injection.exit_frame}});
    injection_end(&injection);
    if (!injection.child) return "the kernel refused it a fork";
    *clone = (struct clone){.thread = {.tid = injection.child, .state = THREAD_RUNNING},
                            .pid_inside = result > 0 ? (uint32_t)result : 0,
                            .space = {-1, -1}};
    return prepare(clone, &injection);
}

static void reap_in_thread(const struct clone *clone, struct live_memory *live,
                           struct trampolines trampolines, uint32_t tid) {
    struct traced_thread thread;
    struct injection injection;
    if (task_status_of(tid).is_kernels || task_is_amid_write(tid) || thread_seize(&thread, tid))
        return;
    if (thread_await_stop(&thread, seconds_from_now(REAP_SECONDS)) &&
        !space_is_gone(&live->space) && live_read_regions(live, tid, false) &&
        !injection_obstacle(&thread, live->image, trampolines) &&
        injection_begin(&injection, &thread, trampolines)) {
        injection_call(&injection,
                       (struct system_call){SYS_wait4, {clone->pid_inside, 0, WNOHANG | __WCLONE}});
        injection_end(&injection);
    }
    thread_release(&thread);
}

static bool exists(const struct clone *clone) {
    return task_status_of(clone->thread.tid).pid;
}

static void try_to_reap(const struct clone *clone, uint32_t pid, uint64_t deadline_ns) {
    struct image image = {.pid = pid};
    struct live_memory live;
    if (live_open(&live, living_task_of(pid), &image)) {
        struct trampolines trampolines = trampolines_find(&image);
        pid_list tids = tasks_of(pid);
        // The main thread is last: while it is traced, an ignored signal would wake another.
        for (size_t i = tids.count; i-- && exists(clone) && seconds_from_now(0) < deadline_ns;)
            reap_in_thread(clone, &live, trampolines, tids.items[i]);
        free(tids.items);
    }
    live_close(&live);
    image_free(&image);
}

static bool reap(const struct clone *clone, uint32_t pid) {
    uint64_t deadline_ns = seconds_from_now(REAP_SECONDS);
    for (useconds_t tries = 0; exists(clone) && living_task_of(pid); tries++) {
        if (!clone->pid_inside || seconds_from_now(0) > deadline_ns) return false;
        usleep(tries * 2000);
        try_to_reap(clone, pid, deadline_ns);
    }
    return true;
}

bool clone_end(struct clone *clone, uint32_t pid) {
    uint32_t clone_pid = clone->thread.tid;
    if (!clone_pid) return true;
    space_close(&clone->space);
    thread_release(&clone->thread);
    uint64_t deadline_ns = seconds_from_now(EXIT_SECONDS);
    for (unsigned polls = 0;
         !task_status_of(clone_pid).has_ended && clock_now_ns(CLOCK_MONOTONIC) < deadline_ns;
         polls++)
        nap(polls);
    thread_bury(clone_pid); // if it was killed while we traced it
    bool is_reaped = reap(clone, pid);
    *clone = (struct clone){0};
    return is_reaped;
}

#endif
