#include "report/attach/deliver.h"

#include "report/attach/call.h"
#include "report/attach/moment.h"
#include "report/attach/remainder.h"
#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/trace/awake.h"
#include "report/trace/halt.h"
#include "report/trace/permission.h"
#include "report/trace/task.h"
#include "sampler/proc/text.h"

#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifdef __x86_64__

enum { MOST_SECONDS = 5, SURVEY_LIFE_MS = 200, CHOOSY_ROUNDS = 2, TRACER_PATIENCE_MS = 500 };

struct job {
    uint32_t pid;
    struct delivery *delivery;
    struct hs_attach_request *request;
    struct payload payload;
    struct survey survey;
    filter_words filters;
    pid_list filtered; // the threads whose filters have been read
    uint64_t began_ns;
    uint64_t stopped_ns; // when the thread that we hold was asked to stop
    unsigned round;
    uint32_t blamed; // the thread that was last passed over, and why
    const char *fault;
    char *failure;
    bool is_forbidden; // by a seccomp filter, to run anything in the process
    bool is_done;
};

static uint64_t now_ns(void) {
    return clock_now_ns(CLOCK_MONOTONIC);
}

static uint64_t deadline_of(const struct job *job) {
    return job->began_ns + (uint64_t)MOST_SECONDS * SECOND_NS;
}

static bool goes_on(const struct job *job) {
    return !job->failure && !job->is_done && now_ns() < deadline_of(job);
}

static bool blame(struct job *job, uint32_t tid, const char *fault) {
    job->blamed = tid;
    job->fault = fault;
    return false;
}

static char *stopped_refusal(uint32_t pid) {
    return text_format("process %u is stopped, and stays so. Continue it first: kill -CONT %u", pid,
                       pid);
}

static char *loading_obstacle(const struct job *job) {
    uint32_t pid = job->pid, tid = living_task_of(pid);
    if (job->survey.glibc_minor < job->payload.glibc_minor)
        return text_format("process %u has glibc 2.%u, and this build of the library needs 2.%u",
                           pid, job->survey.glibc_minor, job->payload.glibc_minor);
    struct statfs proc;
    if (statfs(say("/proc/%u/root/proc", tid).text, &proc) || proc.f_type != PROC_SUPER_MAGIC)
        return text_format("process %u has no /proc, through which it would load the library. "
                           "Mount one under its root",
                           pid);
    char limits[4096];
    hs_proc_read(say("/proc/%u/limits", tid).text, limits, sizeof limits);
    const char *const label = "Max file size", *line = strstr(limits, label);
    char *end = NULL;
    if (line && strtoull(line + strlen(label), &end, 10) < job->payload.count &&
        end != line + strlen(label))
        return text_format(
            "process %u has a limit on the size of files (ulimit -f) that the library exceeds",
            pid);
    return NULL;
}

static void survey_again(struct job *job) {
    survey_close(&job->survey);
    job->failure = survey_open(&job->survey, job->pid);
    if (job->failure || job->survey.has_library) return;
    if (job->request->action == HS_ATTACH) {
        job->failure = loading_obstacle(job);
    } else {
        job->request->result = HS_ATTACH_ALREADY;
        job->is_done = true;
    }
}

static void let_go(struct job *job, struct traced_thread *thread) {
    if (!job->is_forbidden && !thread->is_job_stopped) remainder_arrange(&job->survey, thread);
    thread_release(thread);
    job->delivery->paused_ns = MAX(job->delivery->paused_ns, now_ns() - job->stopped_ns);
}

// Another of our commands holds a thread only for a moment, so a tracer is given time to leave.
static bool stop(struct job *job, uint32_t tid, struct traced_thread *thread) {
    struct task_status status = task_status_of(tid);
    if (status.has_ended || status.is_kernels) return false;
    if (status.is_job_stopped) job->failure = stopped_refusal(job->pid);
    if (status.is_job_stopped) return false;
    if (status.is_unstoppable) return blame(job, tid, "is in vfork or an uninterruptible sleep");
    if (status.has_shadow_stack) return blame(job, tid, "has a shadow stack");
    if (job->round < CHOOSY_ROUNDS && task_is_amid_write(tid))
        return blame(job, tid, "is blocked in a write");
    job->stopped_ns = now_ns();
    int error = thread_seize(thread, tid);
    if (error && now_ns() - job->began_ns > (uint64_t)TRACER_PATIENCE_MS * MILLISECOND_NS &&
        !task_status_of(tid).has_ended)
        job->failure = trace_refusal(job->pid, tid, error);
    if (error) return false;
    // The last try gets its time too: a thread that stops after we have left may see EINTR.
    uint64_t deadline_ns = MAX(deadline_of(job), job->stopped_ns + SECOND_NS);
    if (!thread_await_stop(thread, deadline_ns)) return blame(job, tid, "does not stop");
    if (!thread->is_job_stopped) return true;
    job->failure = stopped_refusal(job->pid);
    let_go(job, thread);
    return false;
}

static void add_filters(struct job *job, struct traced_thread *thread) {
    job->failure =
        filters_add(&job->filters, job->pid, thread, job->survey.trampolines.system_call);
    job->is_forbidden = job->failure;
}

// The library will run on every thread, and each may have filters of its own.
static bool read_all_filters(struct job *job, const pid_list *tids) {
    bool is_complete = true;
    for (size_t i = 0; i < tids->count && goes_on(job); i++) {
        uint32_t tid = tids->items[i];
        bool is_read = false;
        for (size_t j = 0; j < job->filtered.count; j++) is_read |= job->filtered.items[j] == tid;
        struct task_status status = task_status_of(tid);
        if (is_read || !status.has_seccomp || status.has_ended || status.is_kernels) continue;
        struct traced_thread thread;
        if ((job->failure = filters_obstacle(job->pid)) || !stop(job, tid, &thread)) {
            is_complete &= task_status_of(tid).has_ended;
            continue;
        }
        add_filters(job, &thread);
        let_go(job, &thread);
        PUSH(job->filtered, tid);
    }
    return is_complete;
}

// A stack that cannot be walked to its end will do only if no better one turns up.
static bool is_usable(struct job *job, struct traced_thread *thread) {
    if (task_status_of(thread->tid).has_seccomp) add_filters(job, thread);
    if (job->failure || space_is_gone(&job->survey.live.space)) return false;
    if (!has_room_on_stack(thread, &job->survey.image))
        return blame(job, thread->tid,
                     "runs on a fiber's stack, or has too little room on its own");
    struct moment moment = moment_of(&job->survey, thread);
    if (moment.fault) return blame(job, thread->tid, moment.fault);
    return moment.is_certain || job->round >= CHOOSY_ROUNDS;
}

static void try_thread(struct job *job, uint32_t tid) {
    struct traced_thread thread;
    if (!stop(job, tid, &thread)) return;
    if (is_usable(job, &thread)) {
        const struct payload none = {0};
        struct call call = {&job->survey, job->survey.has_library ? &none : &job->payload,
                            &job->filters, job->request};
        job->failure = call_library(&call, &thread);
        job->is_done = job->request->result != HS_ATTACH_BUSY;
        blame(job, tid, "finds the dynamic loader or the library busy");
    }
    let_go(job, &thread);
}

// A thread of its own does the tracing, since only its end lets go of a thread that will not stop.
static void *trace(void *data) {
    struct job *job = data;
    uint64_t surveyed_ns = job->began_ns = now_ns();
    hurry();
    for (; goes_on(job); job->round++) {
        if (now_ns() - surveyed_ns > (uint64_t)SURVEY_LIFE_MS * MILLISECOND_NS ||
            space_is_gone(&job->survey.live.space)) {
            survey_again(job);
            surveyed_ns = now_ns();
        }
        pid_list tids = tasks_of(job->pid);
        if (read_all_filters(job, &tids))
            for (size_t i = 0; i < tids.count && goes_on(job); i++) try_thread(job, tids.items[i]);
        free(tids.items);
        if (goes_on(job)) nap(40 + job->round);
    }
    if (!job->failure && !job->is_done)
        job->failure =
            text_format("process %u came to no safe moment in %d s, and goes on as it was: "
                        "thread %u %s. Try again later",
                        job->pid, MOST_SECONDS, job->blamed, job->fault);
    return NULL;
}

static void run_tracer(struct job *job) {
    sigset_t old_mask = block_signals();
    awake_begin();
    pthread_t tracer;
    int error = pthread_create(&tracer, NULL, trace, job);
    if (error) job->failure = text_format("cannot start a thread: %s", strerror(error));
    while (!error) {
        uint64_t ns = clock_now_ns(CLOCK_REALTIME) + 50ULL * MILLISECOND_NS;
        struct timespec until = {(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
        if (!pthread_timedjoin_np(tracer, NULL, &until)) break;
        halt_bury_threads(job->pid);
    }
    awake_end();
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
}

static char *lasting_obstacle(uint32_t pid) {
    uint64_t deadline_ns = now_ns() + (uint64_t)TRACER_PATIENCE_MS * MILLISECOND_NS;
    for (;;) {
        char *obstacle = trace_obstacle(pid);
        if (!obstacle || now_ns() > deadline_ns || !task_status_of(pid).pid) return obstacle;
        free(obstacle);
        usleep(5000);
    }
}

char *deliver(uint32_t pid, struct delivery *delivery, struct hs_attach_request *request) {
    struct job job = {.pid = pid,
                      .delivery = delivery,
                      .request = request,
                      .blamed = pid,
                      .fault = "cannot be used"};
    delivery->paused_ns = 0;
    job.failure = lasting_obstacle(pid);
    if (!job.failure && request->action == HS_ATTACH)
        job.failure = payload_read(delivery->library_path, &job.payload);
    if (!job.failure) survey_again(&job);
    if (!job.failure && !job.is_done) run_tracer(&job);
    survey_close(&job.survey);
    free(job.payload.bytes);
    free(job.filters.items);
    free(job.filtered.items);
    return job.failure;
}

#else

char *deliver(uint32_t pid, struct delivery *delivery, struct hs_attach_request *request) {
    (void)delivery, (void)request;
    return text_format("process %u cannot be attached, since that works only on x86-64", pid);
}

#endif
