#include "report/trace/capture.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/trace/task.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#ifdef __x86_64__

// Copying this much takes about as long as cloning a gibibyte.
enum { MOST_COPIED_BYTES = 16 << 20, SPARE_BYTES = 64 << 20, SPARE_TASKS = 16 };

struct totals {
    uint64_t private_bytes;
    uint64_t dropped_bytes;
    uint64_t committed_bytes;
    bool forbids_fork;
};

static bool is_file(const struct region *region) {
    return region->path && region->path[0] == '/';
}

// Code and constants stay as they are. What the loader wrote before it protected it does too.
static bool may_change(const struct region *region) {
    return !region->is_absent && (region->is_writable || !(is_file(region) || region->is_shared));
}

static struct totals totals_of(const struct live_memory *live) {
    struct totals totals = {0};
    for (size_t i = 0; i < live->facts.count; i++) {
        const struct region_facts *facts = &live->facts.items[i];
        const struct region *region = &live->image->regions.items[i];
        totals.forbids_fork |= facts->inheritance == FORK_IS_UNSAFE;
        totals.committed_bytes += facts->committed_bytes;
        if (!may_change(region) || region->is_shared) continue;
        totals.private_bytes += facts->touched_bytes;
        if (facts->inheritance == FORK_DROPS) totals.dropped_bytes += facts->touched_bytes;
    }
    return totals;
}

uint64_t capture_private_bytes(const struct capture *capture) {
    return totals_of(&capture->live).private_bytes;
}

// We may share its limit, and may need about as much as its heap ourselves.
static const char *clone_obstacle(struct totals totals, struct headroom room) {
    if (totals.forbids_fork) return "it uses userfaultfd or private huge pages";
    if (totals.dropped_bytes > MOST_COPIED_BYTES) return "it keeps much memory from its forks";
    if (room.is_partial) return "its memory limit cannot be seen from here";
    if (room.memory_bytes < 2 * totals.private_bytes + SPARE_BYTES ||
        room.committed_bytes < totals.committed_bytes + totals.private_bytes + SPARE_BYTES)
        return "a clone might have taken it past its memory limit";
    return room.tasks < SPARE_TASKS ? "it is near its limit of tasks" : NULL;
}

static const char *parent_obstacle(const struct live_memory *live, const struct halt *halt,
                                   const struct traced_thread *thread) {
    const char *obstacle = injection_obstacle(thread, live->image, halt->trampolines);
    if (obstacle) return obstacle;
    const struct region *stack = image_region_at(live->image, thread->registers.rsp);
    if (live->facts.items[stack - live->image->regions.items].inheritance != FORK_COPIES)
        return "it keeps its stacks from its forks";
    if (task_forks_elsewhere(thread->tid)) return "its children enter another pid namespace";
    return task_status_of(thread->tid).pinned_bytes ? "a device has pinned its memory" : NULL;
}

// A thread that restores itself forgets how long it has slept, so a sleeper is the last choice.
static const char *make_clone(struct capture *capture, struct halt *halt) {
    const char *obstacle = NULL;
    for (int takes_sleepers = 0; takes_sleepers < 2; takes_sleepers++)
        for (size_t i = 0; i < halt->threads.count; i++) {
            struct traced_thread *thread = &halt->threads.items[i].traced;
            if (((int64_t)thread->registers.rax == -ERESTART_RESTARTBLOCK) != takes_sleepers)
                continue;
            obstacle = parent_obstacle(&capture->live, halt, thread);
            if (!obstacle) return clone_make(&capture->clone, thread, halt->trampolines);
        }
    return obstacle;
}

static enum origin origin_of(const struct region *region, const struct region_facts *facts,
                             bool has_clone) {
    if (region->is_shared) return FROM_PROCESS;
    if (has_clone && facts->inheritance == FORK_COPIES) return FROM_CLONE;
    return may_change(region) ? FROM_COPY : FROM_PROCESS;
}

// Shared memory is copied while there is room, and otherwise read as it changes.
static void copy_regions(struct capture *capture, bool has_clone) {
    struct image *image = capture->live.image;
    uint64_t shared_bytes = 0, changing_bytes = 0;
    capture->origins = zeroed(image->regions.count, sizeof *capture->origins);
    for (size_t i = 0; i < image->regions.count; i++) {
        const struct region *region = &image->regions.items[i];
        const struct region_facts *facts = &capture->live.facts.items[i];
        capture->origins[i] = origin_of(region, facts, has_clone);
        if (region->is_shared && may_change(region)) {
            bool fits = shared_bytes + facts->touched_bytes <= MOST_COPIED_BYTES;
            *(fits ? &shared_bytes : &changing_bytes) += facts->touched_bytes;
            if (fits) capture->origins[i] = FROM_COPY;
        }
        if (capture->origins[i] == FROM_COPY && facts->touched_bytes)
            copy_region(&capture->copies, &capture->live.space, region);
    }
    if (!changing_bytes) return;
    image->is_blurred = true;
    char *notice = text_format("%s of shared memory was read while the process ran. A block that "
                               "only it points to may be misjudged.",
                               say_bytes((double)changing_bytes).text);
    PUSH(image->notices, intern(&image->strings, notice));
    free(notice);
}

const char *capture_take(struct capture *capture, struct halt *halt, struct headroom room) {
    struct totals totals = totals_of(&capture->live);
    bool needs_clone = totals.private_bytes > MOST_COPIED_BYTES;
    if (needs_clone) {
        const char *obstacle = clone_obstacle(totals, room);
        if (obstacle || (obstacle = make_clone(capture, halt))) return obstacle;
    } else if (room.memory_bytes < 2 * totals.private_bytes + SPARE_BYTES) {
        return "a copy might have taken it past its memory limit";
    }
    copy_regions(capture, needs_clone);
    return NULL;
}

static enum origin origin_at(const struct capture *capture, const struct region *region) {
    return capture->origins ? capture->origins[region - capture->live.image->regions.items]
                            : FROM_PROCESS;
}

static size_t read_space(struct capture *capture, const struct address_space *space,
                         uint64_t address, void *bytes, size_t count) {
    size_t done = space_read(space, address, bytes, count);
    if (done < count && space_is_gone(space)) capture->has_lost_source = true;
    return done;
}

// Reads one stretch of a region. What was untouched is zeros, or else a file's own bytes.
static size_t read_part(struct capture *capture, const struct region *region,
                        struct address_range part, void *bytes) {
    enum origin origin = origin_at(capture, region);
    const struct address_space *space =
        origin == FROM_CLONE ? &capture->clone.space : &capture->live.space;
    if (origin == FROM_COPY) {
        const uint8_t *copy = NULL;
        struct address_range run = copy_next(&capture->copies, part, &copy);
        if (copy && run.start == part.start) {
            memcpy(bytes, copy, run.end - run.start);
            return run.end - run.start;
        }
        part.end = run.start;
        if (!region->is_shared && !is_file(region) && !region->is_executable) {
            memset(bytes, 0, part.end - part.start);
            return part.end - part.start;
        }
    }
    return read_space(capture, space, part.start, bytes, part.end - part.start);
}

size_t capture_read(struct capture *capture, uint64_t address, void *bytes, size_t count) {
    size_t done = 0;
    for (size_t got = 1; got && done < count; done += got) {
        uint64_t start = address + done;
        const struct region *region = image_region_at(capture->live.image, start);
        if (!region || region->is_absent) break;
        struct address_range part = {start, start + MIN(count - done, region->end - start)};
        got = read_part(capture, region, part, (char *)bytes + done);
    }
    return done;
}

static struct address_range find_touched(void *data, const struct region *region,
                                         struct address_range within) {
    const struct capture *capture = data;
    enum origin origin = origin_at(capture, region);
    if (live_is_untouched(&capture->live, region)) return (struct address_range){0};
    if (origin == FROM_COPY) return copy_next(&capture->copies, within, NULL);
    return space_next_touched(origin == FROM_CLONE ? &capture->clone.space : &capture->live.space,
                              within);
}

struct address_range capture_next_data(struct capture *capture, struct address_range within) {
    return next_data_by_region(capture->live.image, within, find_touched, capture);
}

void capture_free(struct capture *capture) {
    live_close(&capture->live);
    copy_free(&capture->copies);
    free(capture->origins);
}

#endif
