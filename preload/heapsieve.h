/* heapsieve's C API, for C99 and C++11 or later. docs/api.md has examples.
 *
 * There is nothing to link. The header looks for the preloaded library once, before the ordinary
 * constructors of the program or shared object that includes it. Without the library, every call
 * does nothing.
 *
 * Any thread may call any function. None changes errno. Those that can fail return minus an error
 * number, and besides their own they may give:
 *
 *   -ENOSYS  the library is absent or too old for the call, or this process is not profiled
 *   -EBUSY   the caller is a signal handler that interrupted the library; or another thread is
 *            held up inside the library, and the call could not be deferred
 *
 * A call waits about 1.5 ms for such a thread. Then its change is deferred, and applied later in
 * order. Only heapsieve_snapshot and heapsieve_walk cannot be deferred, and wait longer.
 *
 * Structures only ever grow at their end, so any version of this header works with any version of
 * the library. Names that end in an underscore are not for programs. */
#ifndef HEAPSIEVE_H
#define HEAPSIEVE_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEAPSIEVE_AUTO UINT64_C(0)
#define HEAPSIEVE_EXACT UINT64_MAX

/* The whole process's figures. Those that the library is too old to know are zero. */
struct heapsieve_stats {
    uint64_t allocated_bytes; /* counted, not estimated */
    uint64_t live_bytes;
    double live_variance; /* of that estimate, in bytes squared */
    uint64_t peak_bytes;
    uint64_t samples;
    uint64_t dropped_samples;
    uint64_t interval;    /* as set: bytes, HEAPSIEVE_AUTO or HEAPSIEVE_EXACT */
    uint64_t is_sampling; /* 0 or 1 */
};

/* A sample: a block that was picked at random. The structure lasts until the callback returns. */
struct heapsieve_sample {
    size_t struct_bytes; /* of the library's version of this structure */
    void *address;
    size_t bytes;
    double count; /* the blocks that it stands for: bytes * count sums to an unbiased estimate */
};

/* Why a sample's data comes back. Later versions may add reasons. */
enum {
    HEAPSIEVE_FREED = 1,   /* the block was freed, or resized */
    HEAPSIEVE_DROPPED = 2, /* it may be live, but the library no longer follows it */
    HEAPSIEVE_REMOVED = 3  /* the listener was removed */
};

/* Callbacks, any of which may be NULL. Zero the structure, and then set what you need.
 *
 * They run inside malloc, free and the calls below, on any thread and on several at once. No lock
 * of the library's is held, but the thread may hold any other. They may allocate, free, change
 * errno and call this API, and they must return: no exception and no longjmp.
 *
 * Compilers assume that malloc and free touch none of the program's variables, so make those that
 * callbacks share atomic or volatile.
 *
 * Callbacks never nest. What they allocate is profiled, but not shown to on_sample or on_inspect.
 * Other calls that they cause are made after they return. */
struct heapsieve_listener {
    void *context;

    /* Called for each new sample, before the program has the block. What it returns comes back to
     * on_release exactly once, with the same sample, unless the process ends first. By then the
     * address may belong to another block. */
    void *(*on_sample)(void *context, const struct heapsieve_sample *sample);
    void (*on_release)(void *context, const struct heapsieve_sample *sample, void *data,
                       int reason);

    /* An observer of live_bytes, which starts from zero. It is told of each change that has reached
     * the threshold. After a mark, on_reset gets the whole figure. These run one at a time. */
    uint64_t threshold_bytes;
    void (*on_increase)(void *context, uint64_t bytes);
    void (*on_decrease)(void *context, uint64_t bytes);
    void (*on_reset)(void *context, uint64_t live_bytes);

    /* An inspector. It is shown the block that ends each of a thread's steps, which are exponential
     * with a mean of step_bytes, from 1 to 2^40. It works while sampling is stopped too. */
    uint64_t step_bytes;
    void (*on_inspect)(void *context, const struct heapsieve_sample *sample);

    /* The last call, made once: all others have returned, and all data has come back. */
    void (*on_removed)(void *context);
};

/* Returns zero to go on, or a positive number to end the walk. */
typedef int heapsieve_visitor(void *context, const struct heapsieve_sample *sample, void *data);

typedef void heapsieve_notice_(const void *object, size_t bytes);

/* What the library exports, under the name heapsieve_functions. */
struct heapsieve_functions_ {
    size_t struct_bytes;
    int (*set_sampling)(int is_on);
    int (*set_interval)(uint64_t bytes);
    int (*mark)(const char *name);
    int (*read_stats)(struct heapsieve_stats *stats, size_t struct_bytes);
    int (*snapshot)(const char *path);
    int64_t (*add_listener)(const struct heapsieve_listener *listener, size_t struct_bytes);
    int (*remove_listener)(int64_t id);
    int (*walk)(int64_t id, heapsieve_visitor *visit, void *context);
    void *(*pool_chunk)(void *(*allocate)(size_t bytes), size_t bytes);
    heapsieve_notice_ *pool_allocated;
    void (*pool_freed)(const void *object);
    void (*pool_cleared)(const void *start, size_t bytes);
};

#ifndef HEAPSIEVE_TYPES_ONLY_

/* One of each in a program or shared object, however many of its files include this one. */
extern const struct heapsieve_functions_ *heapsieve_found_;
extern int heapsieve_has_looked_;
__attribute__((weak, visibility("hidden"))) const struct heapsieve_functions_ *heapsieve_found_;
__attribute__((weak, visibility("hidden"))) int heapsieve_has_looked_;

/* A weak reference would not do: linkers may settle it as zero in a program that is not PIE. */
__attribute__((constructor(101))) static void heapsieve_look_(void) {
    int saved_errno = errno;
    if (heapsieve_has_looked_) return;
    heapsieve_has_looked_ = 1;
    heapsieve_found_ = (const struct heapsieve_functions_ *)dlsym(NULL, "heapsieve_functions");
    if (!heapsieve_found_ && dlerror()) dlerror(); /* the second call frees the message */
    errno = saved_errno;
}

#define HEAPSIEVE_HAS_(name) \
    (heapsieve_found_ &&     \
     heapsieve_found_->struct_bytes > offsetof(struct heapsieve_functions_, name))
#define HEAPSIEVE_CALL_(name, ...) \
    (HEAPSIEVE_HAS_(name) ? heapsieve_found_->name(__VA_ARGS__) : -ENOSYS)

/* These three act at once on the calling thread, and on each other within 256 KiB of its own
 * allocation. While sampling is stopped, bytes are still counted and frees still seen. */
static inline int heapsieve_start(void) {
    return HEAPSIEVE_CALL_(set_sampling, 1);
}

static inline int heapsieve_stop(void) {
    return HEAPSIEVE_CALL_(set_sampling, 0);
}

/* Takes a mean gap of up to 2^30 bytes, HEAPSIEVE_AUTO or HEAPSIEVE_EXACT. Else -EINVAL. */
static inline int heapsieve_set_interval(uint64_t bytes) {
    return HEAPSIEVE_CALL_(set_interval, bytes);
}

/* Ends an epoch, and names it with the first 47 bytes of `name`. -EINVAL without a name, and
 * -ENOSPC if the profile or the backlog of deferred changes has no room for it. */
static inline int heapsieve_mark(const char *name) {
    return HEAPSIEVE_CALL_(mark, name);
}

/* While another thread is held up inside the library, the figures lack the deferred changes, and
 * may be from different moments. On failure they are all zero. */
static inline int heapsieve_read_stats(struct heapsieve_stats *stats) {
    if (stats) memset(stats, 0, sizeof *stats);
    return HEAPSIEVE_CALL_(read_stats, stats, sizeof *stats);
}

/* Writes the profile as it is at one moment to a new file. -EEXIST if the path is taken, or the
 * system's error. -EBUSY after waiting 250 ms for a thread that is held up. Other threads wait
 * only for a copy in memory. */
static inline int heapsieve_snapshot(const char *path) {
    return HEAPSIEVE_CALL_(snapshot, path);
}

/* Copies the listener, and returns a positive id that is never used again. Its inspector reaches
 * threads as heapsieve_start does. A forked child has no listeners, and gets no data back.
 * -EINVAL for a bad step, -ENOSPC beyond 16 listeners, and -ENOTSUP if it sets a member that the
 * library is too old to know. */
static inline int64_t heapsieve_add_listener(const struct heapsieve_listener *listener) {
    return HEAPSIEVE_CALL_(add_listener, listener, sizeof *listener);
}

/* Gives back the data of all live samples, and ends the listener's other calls. It does not wait
 * for calls that other threads are making, so free the context in on_removed. That has run when
 * this returns, unless there are such calls, the caller is a callback, or a thread is held up
 * inside the library. -ENOENT if there is no such listener. */
static inline int heapsieve_remove_listener(int64_t id) {
    return HEAPSIEVE_CALL_(remove_listener, id);
}

/* Visits the live samples, each with the listener's data, or NULL if it has none or `id` is zero.
 * The visitor is a callback, and the data is not released while it runs; the block may be freed.
 * Samples that come or go during the walk may be left out. `count` is the current one, which rises
 * when other samples are dropped. Returns the visitor's last result, -ENOENT or -EINVAL; or -EBUSY,
 * perhaps part of the way through, after waiting 250 ms for a thread that is held up. */
static inline int heapsieve_walk(int64_t id, heapsieve_visitor *visit, void *context) {
    return HEAPSIEVE_CALL_(walk, id, visit, context);
}

/* Returns allocate(bytes), such as malloc's, and leaves that block out of the profile, so that the
 * objects which a pool makes of it do not count twice. Free it as usual. `allocate` must return,
 * and errno is as it leaves it. */
static inline void *heapsieve_pool_chunk(void *(*allocate)(size_t bytes), size_t bytes) {
    return HEAPSIEVE_HAS_(pool_chunk) ? heapsieve_found_->pool_chunk(allocate, bytes)
                                      : allocate(bytes);
}

static inline void heapsieve_ignore_(const void *object, size_t bytes) {
    (void)object, (void)bytes;
}

/* void heapsieve_pool_allocated(const void *object, size_t bytes)
 *
 * Counts a pool's object as malloc would. It may share its address with a block from malloc, but
 * not with another live object. A macro, so that the stack begins at its caller. */
#define heapsieve_pool_allocated(object, bytes)                        \
    (HEAPSIEVE_HAS_(pool_allocated) ? heapsieve_found_->pool_allocated \
                                    : heapsieve_ignore_)((object), (bytes))

/* Must come before the pool can hand the address out again. An unknown address is ignored. */
static inline void heapsieve_pool_freed(const void *object) {
    if (HEAPSIEVE_HAS_(pool_freed)) heapsieve_found_->pool_freed(object);
}

/* Frees all objects that begin in the range. Takes time in proportion to all live samples. */
static inline void heapsieve_pool_cleared(const void *start, size_t bytes) {
    if (HEAPSIEVE_HAS_(pool_cleared)) heapsieve_found_->pool_cleared(start, bytes);
}

#endif

#ifdef __cplusplus
}
#endif

#endif
