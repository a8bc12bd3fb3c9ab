#include "preload/runtime/thread_data.h"

// Desks start at a page, so the low bits of the first vacant one's address can count the changes to
// the list, along with the high bits. A thread that was held up then cannot take a stale successor.
#define ADDRESS_BITS (((UINT64_C(1) << 48) - 1) & -(uint64_t)HS_PAGE_BYTES)

static struct hs_desk *all;
static uint64_t vacant;

static bool replace_vacant(uint64_t *seen, const struct hs_desk *desk) {
    uint64_t changes = ((*seen | ADDRESS_BITS) + 1) & ~ADDRESS_BITS;
    return __atomic_compare_exchange_n(&vacant, seen, (uintptr_t)desk | changes, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static struct hs_desk *create(uint32_t depth) {
    struct hs_desk *desk = hs_map(sizeof *desk + hs_trail_bytes(depth));
    if (!desk) return NULL;
    desk->trail = hs_trail_open(desk + 1, depth);
    desk->next = HS_LOAD(all, RELAXED);
    while (!__atomic_compare_exchange_n(&all, &desk->next, desk, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return desk;
}

struct hs_desk *hs_desk_take(uint32_t depth) {
    uint64_t seen = HS_LOAD(vacant, ACQUIRE);
    struct hs_desk *desk;
    while ((desk = (struct hs_desk *)(seen & ADDRESS_BITS)) &&
           !replace_vacant(&seen, HS_LOAD(desk->next_vacant, RELAXED)))
        continue;
    hs_desk_forget_stacks(desk);
    return desk ? desk : create(depth);
}

void hs_desk_give_up(struct hs_desk *desk) {
    HS_STORE(desk->owner, NULL, RELEASE);
    uint64_t seen = HS_LOAD(vacant, ACQUIRE);
    do HS_STORE(desk->next_vacant, (struct hs_desk *)(seen & ADDRESS_BITS), RELAXED);
    while (!replace_vacant(&seen, desk));
}

struct hs_desk *hs_desks(void) {
    return HS_LOAD(all, ACQUIRE);
}

void hs_desk_forget_stacks(struct hs_desk *desk) {
    if (!desk) return;
    desk->trail->depth = 0;
    if (desk->memo) hs_memo_clear(desk->memo);
}

void hs_desks_after_fork(void) {
    all = NULL;
    vacant = 0;
}
