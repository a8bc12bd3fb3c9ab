// The table that heapsieve.h finds, and its calls that control and read the profile. The header has
// the contracts.
#include "preload/listeners.h"
#include "preload/pools.h"
#include "preload/thread.h"
#include "sampler/control.h"

#include <fcntl.h>
#include <unistd.h>

static struct hs_ledger *const ledger = &hs_process.ledger;

// The refill keeps the settings for a fork, and the next block comes to a safepoint.
static int adopt_settings(struct hs_errand *errand) {
    hs_buffer_close(&hs_self.buffer);
    hs_thread_refill(hs_now_ns());
    hs_self.buffer.true_end = 0;
    hs_errand_end(errand);
    return 0;
}

static int set_sampling(int is_on) {
    struct hs_errand errand;
    int result = hs_errand_begin(&errand);
    if (result) return result;
    HS_STORE(ledger->store.header->is_stopped, !is_on, RELAXED);
    return adopt_settings(&errand);
}

static int set_interval(uint64_t bytes) {
    if (bytes > HS_MOST_INTERVAL_BYTES && bytes != HS_INTERVAL_EXACT) return -EINVAL;
    struct hs_errand errand;
    int result = hs_errand_begin(&errand);
    if (result) return result;
    hs_change_interval(ledger->store.header, bytes);
    return adopt_settings(&errand);
}

// Begins an errand with every thread's bytes in the books.
static int begin_current(struct hs_errand *errand) {
    int result = hs_errand_begin(errand);
    if (result) return result;
    hs_buffer_close(&hs_self.buffer);
    hs_thread_publish(hs_now_ns());
    hs_threads_publish_others();
    return 0;
}

static int mark(const char *name) {
    struct hs_errand errand;
    int result = name && *name ? begin_current(&errand) : -EINVAL;
    if (result) return result;
    uint32_t dropped_marks = ledger->store.header->dropped_marks;
    hs_ledger_mark(ledger, name);
    if (ledger->store.header->dropped_marks != dropped_marks) result = -ENOSPC;
    // A forked child that has sampled nothing has no file yet.
    if (hs_process.wants_file) hs_process_create_file();
    hs_listeners_end_errand(&errand);
    return result;
}

static int read_stats(struct heapsieve_stats *out, size_t struct_bytes) {
    struct hs_errand errand;
    int result = out ? begin_current(&errand) : -EINVAL;
    if (result) return result;
    const struct hs_header *header = ledger->store.header;
    struct heapsieve_stats stats = {.allocated_bytes = ledger->allocated_bytes,
                                    .live_bytes = hs_ledger_live_bytes(ledger),
                                    .live_variance = ledger->live_sum.variance,
                                    .peak_bytes = (uint64_t)(ledger->peak_bytes + 0.5),
                                    .samples = header->samples,
                                    .dropped_samples = HS_LOAD(header->dropped_samples, RELAXED),
                                    .interval = HS_LOAD(header->interval_setting, RELAXED),
                                    .is_sampling = !HS_LOAD(header->is_stopped, RELAXED)};
    if (stats.live_variance < 0) stats.live_variance = 0;
    hs_errand_end(&errand);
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
    if (HS_SYSCALL(faccessat, AT_FDCWD, path, F_OK) == 0) return -EEXIST;
    struct hs_errand errand;
    int result = begin_current(&errand);
    if (result) return result;
    hs_timeline_read_resident(&ledger->store, ledger->now_ns);
    size_t bytes = ledger->store.used_bytes;
    struct copy *copy = hs_map_touched(sizeof *copy + bytes);
    if (copy) {
        memcpy(copy->header, ledger->store.records, bytes);
        memcpy(copy->header, ledger->store.header, HS_HEADER_BYTES);
    }
    hs_errand_end(&errand);
    if (!copy) return -ENOMEM;
    copy->header->used_bytes = bytes;
    copy->header->flags |= HS_FLAG_COPY;
    result = write_copy(copy, path, bytes);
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
