#include "preload/runtime/thread_data.h"

// Each starts at a page, so the low bits of the first vacant one's address can count the changes to
// the list, along with the high bits. A thread that was held up then cannot take a stale successor.
#define ADDRESS_BITS (((UINT64_C(1) << 48) - 1) & -(uint64_t)HS_PAGE_BYTES)

static struct hs_thread_data *all;
static uint64_t vacant;

static bool replace_vacant(uint64_t *seen, const struct hs_thread_data *data) {
    uint64_t changes = ((*seen | ADDRESS_BITS) + 1) & ~ADDRESS_BITS;
    return __atomic_compare_exchange_n(&vacant, seen, (uintptr_t)data | changes, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static struct hs_thread_data *create(uint32_t depth) {
    struct hs_thread_data *data = hs_map(sizeof *data + hs_last_walk_bytes(depth));
    if (!data) return NULL;
    data->last_walk = hs_last_walk_open(data + 1, depth);
    data->next = HS_LOAD(all, RELAXED);
    while (!__atomic_compare_exchange_n(&all, &data->next, data, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return data;
}

struct hs_thread_data *hs_thread_data_acquire(uint32_t depth) {
    uint64_t seen = HS_LOAD(vacant, ACQUIRE);
    struct hs_thread_data *data;
    while ((data = (struct hs_thread_data *)(seen & ADDRESS_BITS)) &&
           !replace_vacant(&seen, HS_LOAD(data->next_vacant, RELAXED)))
        continue;
    hs_thread_data_forget_stacks(data);
    return data ? data : create(depth);
}

static size_t merge_bytes(uint32_t depth) {
    return hs_merge_bytes(depth) + hs_last_walk_bytes(depth);
}

bool hs_thread_data_add_merge(struct hs_thread_data *data, uint32_t depth) {
    char *memory = hs_map(merge_bytes(depth));
    if (!memory) return false;
    data->last_walk = hs_last_walk_open(memory + hs_merge_bytes(depth), depth);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // a handler may jump away between the two
    data->merge = hs_merge_open(memory, depth);
    return true;
}

void hs_thread_data_release(struct hs_thread_data *data) {
    HS_STORE(data->owner, NULL, RELEASE);
    uint64_t seen = HS_LOAD(vacant, ACQUIRE);
    do HS_STORE(data->next_vacant, (struct hs_thread_data *)(seen & ADDRESS_BITS), RELAXED);
    while (!replace_vacant(&seen, data));
}

struct hs_thread_data *hs_thread_data_first(void) {
    return HS_LOAD(all, ACQUIRE);
}

void hs_thread_data_forget_stacks(struct hs_thread_data *data) {
    if (!data) return;
    data->last_walk->depth = 0;
    if (data->memo) hs_memo_clear(data->memo);
}

void hs_thread_data_unmap_all(uint32_t depth) {
    struct hs_thread_data *data = all;
    hs_thread_data_after_fork();
    for (struct hs_thread_data *next; data; data = next) {
        next = data->next;
        hs_unmap(data->memo, HS_MEMO_BYTES);
        if (data->merge) hs_unmap(data->merge, merge_bytes(data->merge->python.most_frames));
        hs_unmap(data, sizeof *data + hs_last_walk_bytes(depth));
    }
}

void hs_thread_data_after_fork(void) {
    all = NULL;
    vacant = 0;
}
