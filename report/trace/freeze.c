#include "report/trace/freeze.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/trace/awake.h"
#include "report/trace/capture.h"
#include "report/trace/permission.h"
#include "report/trace/registers.h"
#include "report/trace/task.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __x86_64__

// A scan takes up to 64 bytes a block, and the smallest block takes 32.
enum { LEAST_ROOM_BYTES = 48 << 20, MOST_OURS_PER_BYTE = 2 };

// A thread of its own does the tracing, since only its end lets go of a thread that will not stop.
struct freeze {
    struct freeze_request request;
    struct image *image;
    struct halt halt;
    struct capture capture;
    struct headroom room; // the lesser of its and ours
    uint64_t own_room_bytes;
    struct rlimit old_data_limit;
    char *failure;
    bool is_held; // it stays stopped until the image is released
    bool has_left_zombie;
    pthread_t tracer;
    sem_t may_end;
    sem_t has_answered;
};

static bool add_threads(struct freeze *freeze) {
    struct image *image = freeze->image;
    for (size_t i = 0; i < freeze->halt.threads.count; i++) {
        const struct halted_thread *halted = &freeze->halt.threads.items[i];
        struct image_thread thread;
        if (!image_thread_of(&halted->traced, &thread)) return false;
        memcpy(thread.name, halted->name, sizeof thread.name);
        PUSH(image->threads, thread);
    }
    return true;
}

static char *take_image(struct freeze *freeze) {
    struct image *image = freeze->image;
    char *failure = halt_process(&freeze->halt, &freeze->capture.live, image);
    if (failure) return failure;
    if (!add_threads(freeze) ||
        !live_read_regions(&freeze->capture.live, image->threads.items[0].tid, true))
        return text_format("process %u ended", image->pid);
    if (freeze->request.while_stopped) freeze->request.while_stopped(freeze->request.data);
    freeze->is_held = freeze->request.is_exiting || freeze->halt.is_job_stopped;
    const char *obstacle =
        freeze->is_held ? NULL : capture_take(&freeze->capture, &freeze->halt, freeze->room);
    if (!obstacle) return NULL;
    freeze->is_held = true;
    char *notice = text_format("The process was stopped for the whole scan, since %s.", obstacle);
    PUSH(image->notices, intern(&image->strings, notice));
    free(notice);
    return NULL;
}

static void *trace(void *data) {
    struct freeze *freeze = data;
    hurry();
    freeze->failure = take_image(freeze);
    if (freeze->failure) freeze->is_held = false;
    if (!freeze->is_held) halt_release(&freeze->halt);
    sem_post(&freeze->has_answered);
    while (sem_wait(&freeze->may_end)) continue;
    halt_release(&freeze->halt);
    freeze->has_left_zombie = !clone_end(&freeze->capture.clone, freeze->request.pid);
    sem_post(&freeze->has_answered);
    return NULL;
}

static void await_tracer(struct freeze *freeze) {
    for (;;) {
        uint64_t ns = clock_now_ns(CLOCK_REALTIME) + 50ULL * MILLISECOND_NS;
        struct timespec until = {(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
        if (!sem_timedwait(&freeze->has_answered, &until)) break;
        halt_bury_threads(freeze->request.pid);
    }
    freeze->image->paused_ns = freeze->halt.longest_ns;
}

static size_t read_frozen(void *data, uint64_t address, void *bytes, size_t count) {
    return capture_read(&((struct freeze *)data)->capture, address, bytes, count);
}

static struct address_range next_frozen_data(void *data, struct address_range within) {
    return capture_next_data(&((struct freeze *)data)->capture, within);
}

static bool close_frozen(void *data) {
    struct freeze *freeze = data;
    uint32_t pid = freeze->request.pid;
    sigset_t old_mask = block_signals();
    if (!freeze->is_held) awake_begin();
    sem_post(&freeze->may_end);
    await_tracer(freeze);
    pthread_join(freeze->tracer, NULL);
    awake_end();
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    setrlimit(RLIMIT_DATA, &freeze->old_data_limit);
    if (freeze->has_left_zombie)
        complain("process %u is left with a zombie child, which holds no memory", pid);
    bool is_sound = !freeze->capture.has_lost_source;
    capture_free(&freeze->capture);
    free(freeze->halt.threads.items);
    free(freeze->failure);
    free(freeze);
    return is_sound || complain("process %u, or its clone, ended before it was read", pid);
}

// How many blocks there are is not yet known. So where they might not fit, we fail first.
static void limit_own_memory(const struct freeze *freeze) {
    uint64_t private_bytes = capture_private_bytes(&freeze->capture);
    uint64_t room_bytes = freeze->own_room_bytes;
    if (freeze->capture.clone.thread.tid) room_bytes -= MIN(room_bytes, private_bytes);
    if (room_bytes >= MOST_OURS_PER_BYTE * private_bytes + 4ULL * LEAST_ROOM_BYTES) return;
    room_bytes -= room_bytes / 4;
    struct rlimit limit = freeze->old_data_limit;
    uint64_t data_bytes = task_status_of((uint32_t)getpid()).data_bytes;
    limit.rlim_cur = MIN(limit.rlim_cur, data_bytes + room_bytes);
    setrlimit(RLIMIT_DATA, &limit);
    complain("memory is short, so the scan will give up if it needs more than %s",
             say_bytes((double)room_bytes).text);
}

static bool measure_room(struct freeze *freeze) {
    struct headroom own = headroom_of("/proc", (uint32_t)getpid());
    freeze->room = headroom_of("/proc", living_task_of(freeze->request.pid));
    freeze->room.memory_bytes = MIN(freeze->room.memory_bytes, own.memory_bytes);
    freeze->own_room_bytes = MIN(own.memory_bytes, own.committed_bytes);
    getrlimit(RLIMIT_DATA, &freeze->old_data_limit);
    return freeze->own_room_bytes >= LEAST_ROOM_BYTES ||
           complain("only %s is left under the memory limit, and a scan might take process %u past "
                    "it. Raise the limit, or scan from outside its cgroup",
                    say_bytes((double)freeze->own_room_bytes).text, freeze->request.pid);
}

static bool start_tracer(struct freeze *freeze) {
    sem_init(&freeze->may_end, 0, 0);
    sem_init(&freeze->has_answered, 0, 0);
    sigset_t old_mask = block_signals();
    awake_begin();
    int error = pthread_create(&freeze->tracer, NULL, trace, freeze);
    if (!error) await_tracer(freeze);
    if (!freeze->is_held) awake_end();
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    return !error || complain("cannot start a thread: %s", strerror(error));
}

bool freeze_process(const struct freeze_request *request, struct image *image) {
    *image = (struct image){.pid = request->pid};
    char *obstacle = trace_obstacle(request->pid);
    if (obstacle) {
        complain("%s", obstacle);
        free(obstacle);
        return false;
    }
    struct freeze *freeze = zeroed(1, sizeof *freeze);
    freeze->request = *request;
    freeze->image = image;
    freeze->halt = (struct halt){.pid = request->pid, .has_waiter = request->is_exiting};
    if (!measure_room(freeze) || !start_tracer(freeze)) {
        free(freeze);
        return false;
    }
    image->source = (struct image_source){read_frozen, next_frozen_data, close_frozen, freeze};
    if (freeze->failure) {
        complain("%s", freeze->failure);
        image_release(image);
        return false;
    }
    image->command = intern(&image->strings, task_status_of(request->pid).name);
    limit_own_memory(freeze);
    return true;
}

#else

bool freeze_process(const struct freeze_request *request, struct image *image) {
    *image = (struct image){.pid = request->pid};
    return complain("a running process can be scanned only on x86-64");
}

#endif
