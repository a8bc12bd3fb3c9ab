// The table that heapsieve.h finds, and its calls that control and read the profile. The header has
// the contracts.
#include "preload/api/listeners.h"
#include "preload/api/pools.h"
#include "preload/runtime/thread.h"
#include "sampler/format/control.h"

#include <fcntl.h>
#include <sys/stat.h>

struct settings_change {
    uint64_t interval;
    bool sets_interval;
    bool is_on;
};

static void change_header(void *data) {
    const struct settings_change *change = data;
    if (change->sets_interval)
        hs_change_interval(recorder->store.header, change->interval);
    else
        HS_STORE(recorder->store.header->is_stopped, !change->is_on, RELAXED);
    if (!change->sets_interval && !change->is_on)
        hs_store_notice(&recorder->store, HS_NOTICE_STOPPED);
    __atomic_fetch_sub(&hs_process.threads.deferred_settings, 1, __ATOMIC_RELEASE);
}

// The refill keeps the settings for a fork, and the next block comes to a safepoint.
static int change_settings(struct settings_change change) {
    struct hs_guard guard;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    __atomic_fetch_add(&hs_process.threads.deferred_settings, 1, __ATOMIC_SEQ_CST);
    if (change.sets_interval)
        HS_STORE(hs_process.settings.interval, change.interval, RELAXED);
    else
        HS_STORE(hs_process.settings.enabled, change.is_on, RELAXED);
    bool is_kept = hs_submit(HS_REQUEST(change_header, change, HS_MUST_KEEP));
    if (!is_kept) __atomic_fetch_sub(&hs_process.threads.deferred_settings, 1, __ATOMIC_RELEASE);
    hs_buffer_close(&hs_self.buffer);
    hs_thread_refill(hs_now_ns());
    hs_self.buffer.true_end = 0;
    hs_leave(guard);
    return is_kept ? 0 : -EBUSY;
}

static int set_sampling(int is_on) {
    return change_settings((struct settings_change){.is_on = is_on});
}

static int set_interval(uint64_t bytes) {
    if (bytes > HS_MOST_INTERVAL_BYTES && bytes != HS_INTERVAL_EXACT) return -EINVAL;
    return change_settings((struct settings_change){.interval = bytes, .sets_interval = true});
}

// Begins an update with every thread's bytes in the profile, if it has the lock.
static struct hs_update begin_current(uint64_t timeout_ns) {
    hs_buffer_close(&hs_self.buffer);
    struct hs_update update = hs_thread_begin_update(hs_now_ns(), timeout_ns);
    if (update.is_locked) hs_threads_publish_others();
    return update;
}

struct mark {
    uint64_t now_ns;
    char name[HS_EPOCH_NAME_BYTES];
    bool is_dropped;
};

static void add_mark(void *data) {
    struct mark *mark = data;
    uint32_t dropped_marks = recorder->store.header->dropped_marks;
    hs_recorder_advance(recorder, mark->now_ns);
    hs_recorder_mark(recorder, mark->name);
    mark->is_dropped = recorder->store.header->dropped_marks != dropped_marks;
    hs_process_want_file(); // a forked child that has sampled nothing has no file yet
}

static int mark(const char *name) {
    struct hs_guard guard;
    if (!name || !*name) return -EINVAL;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    struct hs_update update = begin_current(HS_SHORT_TIMEOUT_NS);
    struct mark mark = {.now_ns = update.start_ns};
    memcpy(mark.name, name, strnlen(name, sizeof mark.name - 1));
    if (update.is_locked)
        add_mark(&mark);
    else
        mark.is_dropped = !hs_defer(HS_REQUEST(add_mark, mark, HS_MAY_DROP));
    hs_end_update(update);
    hs_leave(guard);
    hs_notify_listeners();
    return mark.is_dropped ? -ENOSPC : 0;
}

// Each figure is one word, so without the lock they are merely from different moments.
__attribute__((no_sanitize("thread"))) static struct heapsieve_stats gather_stats(void) {
    const volatile struct hs_recorder *racy = recorder;
    const volatile struct hs_header *header = hs_store_header(&recorder->store);
    double live_bytes = racy->live_sum.bytes, variance = racy->live_sum.variance;
    return (struct heapsieve_stats){
        .allocated_bytes = racy->allocated_bytes,
        .live_bytes = live_bytes > 0 ? (uint64_t)(live_bytes + 0.5) : 0,
        .live_variance = HS_MAX(variance, 0),
        .peak_bytes =
            (uint64_t)(hs_peak_between(header->split_peak_bytes, live_bytes, racy->peak_bytes) +
                       0.5),
        .samples = header->samples,
        .dropped_samples = racy->store.losses.dropped_samples,
        .interval = header->interval_setting,
        .is_sampling = !header->is_stopped};
}

static int read_stats(struct heapsieve_stats *out, size_t struct_bytes) {
    struct hs_guard guard;
    if (!out) return -EINVAL;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    struct hs_update update = begin_current(HS_SHORT_TIMEOUT_NS);
    struct heapsieve_stats stats = gather_stats();
    hs_end_update(update);
    hs_leave(guard);
    memcpy(out, &stats, struct_bytes < sizeof stats ? struct_bytes : sizeof stats);
    return 0;
}

struct copy {
    struct hs_file file; // too large for a small stack
    struct hs_header header[];
};

// If the name was taken meanwhile, the file got a numbered one, which the caller would not find.
static int write_copy(struct copy *copy, const char *path, size_t bytes) {
    int descriptor =
        hs_file_create(&copy->file, path, copy->header, (const char *)copy->header, bytes, bytes);
    if (descriptor < 0) return descriptor;
    HS_SYSCALL(close, descriptor);
    if (strcmp(copy->file.path, path) == 0) return 0;
    HS_SYSCALL(unlinkat, AT_FDCWD, copy->file.path, 0);
    return -EEXIST;
}

static int snapshot(const char *path) {
    if (!path || !*path) return -EINVAL;
    if (HS_SYSCALL(newfstatat, AT_FDCWD, path, &(struct stat){0}, 0) == 0) return -EEXIST;
    struct hs_guard guard;
    if (!hs_enter(&guard)) return hs_failure_to_enter();
    struct hs_update update = begin_current(HS_LONG_TIMEOUT_NS);
    size_t bytes = update.is_locked ? recorder->store.used_bytes : 0;
    struct copy *copy = update.is_locked ? hs_map_touched(sizeof *copy + bytes) : NULL;
    if (copy) {
        hs_timeline_read_resident(&recorder->store, recorder->now_ns);
        memcpy(copy->header, recorder->store.records, bytes);
        hs_store_copy_header(&recorder->store, copy->header);
    }
    hs_end_update(update);
    hs_leave(guard);
    if (!copy) return update.is_locked ? -ENOMEM : -EBUSY;
    copy->header->flags |= HS_FLAG_COPY;
    int result = write_copy(copy, path, bytes);
    hs_unmap(copy, sizeof *copy + bytes);
    return result;
}

HS_EXPORT const struct heapsieve_functions_ heapsieve_functions = {
    .struct_bytes = sizeof heapsieve_functions,
    .set_sampling = set_sampling,
    .set_interval = set_interval,
    .mark = mark,
    .read_stats = read_stats,
    .snapshot = snapshot,
    .add_listener = hs_listeners_add,
    .remove_listener = hs_listeners_remove,
    .walk = hs_listeners_walk,
    .pool_chunk = hs_pool_chunk,
    .pool_allocated = hs_pool_allocated,
    .pool_freed = hs_pool_freed,
    .pool_cleared = hs_pool_cleared,
};
