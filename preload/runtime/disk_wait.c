#include "preload/runtime/disk_wait.h"

#include "sampler/proc/self.h"

#include <sys/resource.h>

// No scheduler keeps a thread from its processor for this long.
#define SURE_WAIT_NS (250 * HS_MILLISECOND_NS)

// What was last found out about the holder of the recorder's lock.
static struct {
    struct hs_lock lock;
    uint64_t due_ns;
    uint32_t releases;
    bool may_touch;
} holder;

static uint64_t in_ns(struct timeval time) {
    return (uint64_t)time.tv_sec * HS_SECOND_NS + (uint64_t)time.tv_usec * 1000;
}

static struct hs_usage read_usage(uint64_t now_ns) {
    struct rusage usage = {0};
    HS_SYSCALL(getrusage, RUSAGE_THREAD, &usage);
    return (struct hs_usage){now_ns, in_ns(usage.ru_utime) + in_ns(usage.ru_stime),
                             usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw, usage.ru_nivcsw};
}

HS_COLD void hs_disk_wait_refresh(uint64_t now_ns) {
    hs_self.data->usage = read_usage(now_ns);
}

static uint64_t waited_ns(uint64_t start_ns) {
    struct hs_usage now = read_usage(hs_now_ns());
    uint64_t took_ns = now.read_ns - start_ns;
    const struct hs_usage *before = hs_self.data ? &hs_self.data->usage : NULL;
    if (!before || !before->running_ns || !now.running_ns ||
        before->read_ns + HS_USAGE_LIFE_NS < start_ns)
        return took_ns < SURE_WAIT_NS ? 0 : took_ns;
    if (now.sleeps == before->sleeps || now.faults == before->faults) return 0;
    uint64_t idle_ns = now.read_ns - before->read_ns, ran_ns = now.running_ns - before->running_ns;
    idle_ns -= HS_MIN(ran_ns, idle_ns);
    if (idle_ns < took_ns) took_ns = idle_ns;
    return took_ns < (now.preemptions == before->preemptions ? HS_LEAST_WAIT_NS : SURE_WAIT_NS)
               ? 0
               : took_ns;
}

HS_COLD void hs_disk_wait_examine(uint64_t start_ns) {
    uint64_t ns = waited_ns(start_ns), *longest_ns = &recorder->store.losses.longest_wait_ns,
             seen_ns = HS_LOAD(*longest_ns, RELAXED);
    if (ns <= seen_ns || (HS_LOAD(recorder->storage.medium, RELAXED) == HS_MEDIUM_UNKNOWN &&
                          !hs_proc_is_disk(recorder->storage.file.device)))
        return;
    while (ns > seen_ns && !__atomic_compare_exchange_n(longest_ns, &seen_ns, ns, false,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    hs_store_announce_losses(&recorder->store);
    hs_recorder_maintain(recorder, false);
}

static bool is_held_for_another_reason(const struct hs_lock *lock) {
    uintptr_t self = hs_lock_holder(lock) + ((uintptr_t)&hs_self - hs_thread_pointer());
    for (const struct hs_thread_data *data = hs_thread_data_first(); data; data = data->next)
        if ((uintptr_t)HS_LOAD(data->owner, RELAXED) == self)
            return hs_proc_is_interruptible(HS_LOAD(data->tid, RELAXED));
    return false;
}

// One thread at a time, so that no more can be caught by the disk.
HS_COLD void hs_disk_wait_publish_losses(void) {
    if (!hs_profile_is_on_disk() || !hs_try_lock(&holder.lock)) return;
    uint64_t now_ns = hs_now_ns();
    uint32_t releases = HS_LOAD(recorder->store.lock.releases, RELAXED);
    if (now_ns >= holder.due_ns || releases != holder.releases) {
        holder.due_ns = now_ns + HS_LEAST_WAIT_NS;
        holder.releases = releases;
        holder.may_touch = is_held_for_another_reason(&recorder->store.lock) &&
                           !hs_try_writing(hs_store_header(&recorder->store));
    }
    if (holder.may_touch) hs_recorder_publish_losses(recorder);
    hs_unlock(&holder.lock);
}

void hs_disk_wait_recover(bool has_forked) {
    if (has_forked || hs_lock_is_mine(&holder.lock)) hs_lock_reset(&holder.lock);
}
