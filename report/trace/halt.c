#include "report/trace/halt.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/trace/permission.h"
#include "report/trace/task.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#ifdef __x86_64__

enum { MOST_SECONDS = 5, FIRST_PATIENCE_MS = 50, MOST_PATIENCE_MS = 800 };
enum { RUN_AT_ONCE = 3, LEAST_ROUNDS = 64 };

enum verdict { HALTED, TRY_AGAIN, REFUSED };

struct attempt {
    struct halt *halt;
    struct code_map map;
    uint64_t patience_ns; // for a thread to stop, or for the next to come outside
    uint64_t deadline_ns;
    char *reason; // of the latest verdict but HALTED
};

static uint64_t now_ns(void) {
    return clock_now_ns(CLOCK_MONOTONIC);
}

static enum verdict fail(struct attempt *attempt, enum verdict verdict, char *reason) {
    free(attempt->reason);
    attempt->reason = reason;
    return verdict;
}

static enum verdict blame(struct attempt *attempt, uint32_t tid, const char *fault) {
    return fail(attempt, TRY_AGAIN,
                text_format("process %u came to no safe moment in %d s, and goes on as it was: "
                            "thread %u %s. Try again later",
                            attempt->halt->pid, MOST_SECONDS, tid, fault));
}

static bool is_held(const struct halt *halt, uint32_t tid) {
    for (size_t i = 0; i < halt->threads.count; i++)
        if (halt->threads.items[i].traced.tid == tid) return true;
    return false;
}

static void forget_gone_threads(struct halt *halt) {
    size_t kept = 0;
    for (size_t i = 0; i < halt->threads.count; i++)
        if (halt->threads.items[i].traced.state != THREAD_GONE)
            halt->threads.items[kept++] = halt->threads.items[i];
    halt->threads.count = kept;
}

// Each is polled at once, since until then our death would leave its system call broken.
static enum verdict await_stops(struct attempt *attempt) {
    struct halt *halt = attempt->halt;
    uint64_t deadline_ns = now_ns() + attempt->patience_ns;
    for (size_t i = 0; i < halt->threads.count; i++) thread_poll(&halt->threads.items[i].traced);
    for (size_t i = 0; i < halt->threads.count; i++) {
        struct traced_thread *thread = &halt->threads.items[i].traced;
        while (!thread_await_stop(thread, deadline_ns) && thread->state != THREAD_GONE) {
            struct task_status status = task_status_of(thread->tid);
            if (!status.is_awake && !status.has_ended)
                return blame(attempt, thread->tid, "is in vfork or an uninterruptible sleep");
            if (now_ns() > attempt->deadline_ns)
                return blame(attempt, thread->tid, "gets no processor");
            deadline_ns = now_ns() + attempt->patience_ns;
        }
        halt->is_job_stopped |= thread->is_job_stopped;
    }
    return HALTED;
}

// Counts it as idle if it will never run the program's code, nor go away.
static enum verdict seize(struct attempt *attempt, uint32_t tid, size_t *idle_count) {
    struct halt *halt = attempt->halt;
    struct task_status status = task_status_of(tid);
    if (status.has_ended && tid != halt->pid) thread_bury(tid);
    *idle_count += status.is_kernels || (status.has_ended && tid == halt->pid);
    if (status.has_ended || status.is_kernels) return HALTED;
    if (task_is_amid_write(tid))
        return blame(attempt, tid, "is blocked in a write, which a stop would cut short");
    struct halted_thread thread = {0};
    memcpy(thread.name, status.name, sizeof thread.name);
    if (!halt->began_ns) halt->began_ns = now_ns();
    int error = thread_seize(&thread.traced, tid);
    if (error) {
        status = task_status_of(tid);
        if (status.has_ended) return HALTED;
        if (status.tracer != (uint32_t)gettid())
            return fail(attempt, REFUSED, trace_refusal(halt->pid, tid, error));
        thread.traced.state = THREAD_RUNNING; // its exec gave it the main thread's id
        thread_ask_to_stop(&thread.traced);
    }
    PUSH(halt->threads, thread);
    return HALTED;
}

// Until the kernel's count shows no other thread. The main one is seized last and let go first: a
// signal that the process ignores would wake another thread while that one is traced.
static enum verdict stop_all(struct attempt *attempt) {
    struct halt *halt = attempt->halt;
    enum verdict verdict = await_stops(attempt);
    while (verdict == HALTED) {
        forget_gone_threads(halt);
        size_t count = halt->threads.count, idle_count = 0;
        pid_list tids = tasks_of(halt->pid);
        for (size_t i = tids.count; i-- && verdict == HALTED;)
            if (!is_held(halt, tids.items[i])) verdict = seize(attempt, tids.items[i], &idle_count);
        free(tids.items);
        if (verdict != HALTED || (halt->threads.count == count &&
                                  task_status_of(halt->pid).threads <= count + idle_count))
            break;
        verdict = await_stops(attempt);
        if (verdict == HALTED && now_ns() > attempt->deadline_ns)
            return blame(attempt, halt->pid, "and the others take too long to stop");
    }
    return verdict;
}

static bool is_inside(const struct halted_thread *thread) {
    return thread->traced.state == THREAD_STOPPED && thread->place != OUTSIDE;
}

// Returns how many are inside, and one of them.
static size_t place_threads(struct attempt *attempt, const struct halted_thread **example) {
    size_t count = 0;
    for (size_t i = 0; i < attempt->halt->threads.count; i++) {
        struct halted_thread *thread = &attempt->halt->threads.items[i];
        if (!thread->is_placed && thread->traced.state == THREAD_STOPPED)
            thread->place = place_of(&attempt->map, &thread->traced);
        thread->is_placed = true;
        if (!is_inside(thread)) continue;
        count++;
        *example = thread;
    }
    return count;
}

// Any thread but the first to end the process waits for that one.
static bool are_all_waiters(const struct halt *halt) {
    for (size_t i = 0; i < halt->threads.count; i++) {
        const struct halted_thread *thread = &halt->threads.items[i];
        if (is_inside(thread) &&
            (thread->place != IN_LIBRARY || (int64_t)thread->traced.registers.orig_rax < 0))
            return false;
    }
    return halt->has_waiter;
}

// Only a few at a time, so that each gets a processor. Those that wait for a lock go last.
static enum verdict run_briefly(struct attempt *attempt, size_t *next, unsigned idle_rounds) {
    struct halt *halt = attempt->halt;
    struct halted_thread *chosen[RUN_AT_ONCE];
    size_t count = 0;
    for (size_t seen = 0; seen < 2 * halt->threads.count && count < RUN_AT_ONCE; seen++) {
        struct halted_thread *thread = &halt->threads.items[(*next)++ % halt->threads.count];
        if (!is_inside(thread) || (seen < halt->threads.count && idle_rounds % 4 != 3 &&
                                   thread_was_blocked(&thread->traced)))
            continue;
        thread->is_placed = false;
        thread_resume(&thread->traced);
        chosen[count++] = thread;
    }
    nap(idle_rounds / 4);
    while (count) thread_ask_to_stop(&chosen[--count]->traced);
    return await_stops(attempt);
}

static enum verdict settle(struct attempt *attempt) {
    static const char *const faults[] = {[IN_OTHER_ALLOCATOR] = "stays inside its allocator",
                                         [IN_LIBRARY] = "stays inside libheapsieve",
                                         [IN_GLIBC_MALLOC] = "stays inside malloc"};
    size_t fewest = SIZE_MAX, next = 0;
    enum verdict verdict = stop_all(attempt);
    uint64_t began_ns = now_ns(), progress_ns = began_ns;
    for (unsigned idle_rounds = 0; verdict == HALTED; idle_rounds++) {
        const struct halted_thread *example = NULL;
        size_t count = place_threads(attempt, &example);
        if (count < fewest) fewest = count, progress_ns = now_ns(), idle_rounds = 0;
        bool is_stuck =
            now_ns() > attempt->deadline_ns ||
            (idle_rounds > LEAST_ROUNDS &&
             now_ns() - progress_ns > attempt->patience_ns + (progress_ns - began_ns) / 2);
        if (!count || ((count == 1 || is_stuck) && are_all_waiters(attempt->halt))) {
            // One that ran may have started another.
            verdict = stop_all(attempt);
            if (verdict != HALTED || place_threads(attempt, &example) <= count) break;
            continue;
        }
        if (attempt->halt->is_job_stopped)
            return fail(attempt, REFUSED,
                        text_format("process %u is stopped, and thread %u %s. Continue it first",
                                    attempt->halt->pid, example->traced.tid,
                                    faults[example->place]));
        if (is_stuck) return blame(attempt, example->traced.tid, faults[example->place]);
        verdict = run_briefly(attempt, &next, idle_rounds);
    }
    return verdict;
}

// All that can be is read before the threads are stopped.
static enum verdict try_to_halt(struct attempt *attempt, struct live_memory *live,
                                struct image *image) {
    struct halt *halt = attempt->halt;
    uint32_t tid = living_task_of(halt->pid);
    live_close(live);
    if (!tid) return fail(attempt, REFUSED, text_format("process %u ended", halt->pid));
    errno = 0;
    if (!live_open(live, tid, image)) {
        int error = errno;
        bool is_lasting = (error == EACCES || error == EPERM) && !task_status_of(tid).has_ended;
        return fail(attempt, is_lasting ? REFUSED : TRY_AGAIN,
                    trace_refusal(halt->pid, tid, error));
    }
    code_map_open(&attempt->map, image);
    halt->trampolines = trampolines_find(image);
    enum verdict verdict = settle(attempt);
    code_map_close(&attempt->map);
    if (verdict == HALTED && (!halt->threads.count || space_is_gone(&live->space)))
        return blame(attempt, tid, "keeps calling exec");
    return verdict;
}

static int compare_main_first(const void *a, const void *b, void *pid) {
    uint32_t one = ((const struct halted_thread *)a)->traced.tid,
             other = ((const struct halted_thread *)b)->traced.tid, main_tid = *(uint32_t *)pid;
    return COMPARE(one - main_tid, other - main_tid);
}

static void put_main_first(struct halt *halt) {
    if (halt->threads.count)
        qsort_r(halt->threads.items, halt->threads.count, sizeof *halt->threads.items,
                compare_main_first, &halt->pid);
}

// A thread that was asked to stop can be let go only when it has.
static void release_stragglers(struct halt *halt, uint64_t deadline_ns) {
    while (halt->threads.count && now_ns() < deadline_ns) {
        thread_await_stop(&halt->threads.items[0].traced, now_ns() + 20ULL * MILLISECOND_NS);
        halt_release(halt);
    }
}

char *halt_process(struct halt *halt, struct live_memory *live, struct image *image) {
    struct attempt attempt = {.halt = halt,
                              .deadline_ns = now_ns() + (uint64_t)MOST_SECONDS * SECOND_NS};
    for (uint64_t ms = FIRST_PATIENCE_MS;; ms = MIN(2 * ms, MOST_PATIENCE_MS)) {
        attempt.patience_ns = ms * MILLISECOND_NS;
        halt->is_job_stopped = false;
        enum verdict verdict = try_to_halt(&attempt, live, image);
        if (verdict == HALTED) break;
        uint64_t held_ns = halt->began_ns ? now_ns() - halt->began_ns : 0;
        halt_release(halt);
        release_stragglers(halt, attempt.deadline_ns);
        if (verdict == REFUSED || now_ns() + held_ns > attempt.deadline_ns) return attempt.reason;
        usleep((useconds_t)(held_ns / 1000 + 10000));
    }
    put_main_first(halt);
    free(attempt.reason);
    return NULL;
}

void halt_release(struct halt *halt) {
    put_main_first(halt);
    for (size_t i = 0; i < halt->threads.count; i++) {
        thread_poll(&halt->threads.items[i].traced);
        thread_release(&halt->threads.items[i].traced);
    }
    forget_gone_threads(halt);
    if (halt->began_ns) halt->longest_ns = MAX(halt->longest_ns, now_ns() - halt->began_ns);
    halt->began_ns = 0;
}

void halt_bury_threads(uint32_t pid) {
    pid_list tids = tasks_of(pid);
    for (size_t i = 0; i < tids.count; i++)
        if (tids.items[i] != pid) thread_bury(tids.items[i]);
    free(tids.items);
}

#endif
