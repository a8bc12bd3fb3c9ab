#include "preload/runtime/phase.h"

#include "sampler/os/clock.h"

#include <sys/mman.h>

enum { NO_SUCH_ADVICE = -1, SLEEP_NS = 100000 };

struct hs_phase_page *hs_phase_page;
bool hs_phase_misses_forks;

static struct hs_phase_page without_memory;
static bool wipes_pages;
static long emulated_pid;   // not zero under an emulator that takes any advice and follows none
static uintptr_t *withheld; // holds its own address, unlike whatever a child maps in its place

static bool withhold_page(void) {
    uintptr_t *page = hs_map(HS_PAGE_BYTES);
    if (!page) return false;
    *page = (uintptr_t)page;
    hs_pages_remove(&hs_page_owners.library, page, HS_PAGE_BYTES); // a child may reuse its place
    if (emulated_pid) emulated_pid = hs_pid();
    if (HS_SYSCALL(madvise, page, HS_PAGE_BYTES, MADV_DONTFORK) != 0)
        HS_STORE(hs_phase_misses_forks, true, RELAXED);
    HS_STORE(withheld, page, RELEASE);
    return true;
}

// The page is marked before it is in use, since another thread may fork at any moment.
static void open_page(void) {
    struct hs_phase_page *page = hs_map(HS_PAGE_BYTES);
    bool is_emulated = HS_SYSCALL(madvise, page, HS_PAGE_BYTES, NO_SUCH_ADVICE) == 0;
    if (page && !is_emulated && HS_SYSCALL(madvise, page, HS_PAGE_BYTES, MADV_WIPEONFORK) == 0)
        HS_STORE(wipes_pages, true, RELAXED);
    if (is_emulated)
        __atomic_compare_exchange_n(&emulated_pid, &(long){0}, -1, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    if (!__atomic_compare_exchange_n(&hs_phase_page, &(struct hs_phase_page *){NULL},
                                     page ? page : &without_memory, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        hs_unmap(page, HS_PAGE_BYTES);
}

void hs_phase_open(void) {
    if (!HS_LOAD(hs_phase_page, ACQUIRE)) open_page();
}

bool hs_phase_claim(void) {
    hs_phase_open();
    return __atomic_compare_exchange_n(&hs_phase_page->phase, &(uint32_t){HS_UNPREPARED},
                                       HS_PREPARING, false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE);
}

bool hs_phase_sees_forks(void) {
    return hs_phase_page != &without_memory;
}

void hs_phase_publish(bool is_profiled) {
    enum hs_phase phase = is_profiled ? HS_PROFILED : HS_NOT_PROFILED;
    bool is_wiped = HS_LOAD(wipes_pages, RELAXED);
    // Without even that page, the fork handler is all that is left.
    if (is_profiled && !is_wiped && withhold_page()) phase = HS_PROFILED_UNLESS_FORKED;
    if (!is_wiped) hs_phase_page->forked_pid = 0;
    HS_STORE(hs_phase_page->phase, phase, SEQ_CST);
}

// If the sandbox forbids asking, the fork handler is all that is left.
static bool is_still_there(const uintptr_t *page) {
    int result = hs_try_reading((uintptr_t)page);
    return result == HS_REFUSED || (!result && *page == (uintptr_t)page);
}

// A vfork child has another pid, but has the page, and rightly goes on with its parent's profile.
// qemu makes every vfork a fork, so there the pid tells.
HS_COLD enum hs_phase hs_phase_unless_forked(void) {
    uintptr_t *page = HS_LOAD(withheld, ACQUIRE);
    if (!page) return HS_PREPARING;
    if (emulated_pid ? emulated_pid == hs_pid() : is_still_there(page)) return HS_PROFILED;
    if (!__atomic_compare_exchange_n(&withheld, &page, NULL, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        return HS_PREPARING;
    HS_STORE(hs_phase_page->phase, HS_UNPREPARED, RELEASE);
    return HS_UNPREPARED;
}

// A sleep counts even if the clock stands still.
bool hs_phase_await_holds(uint64_t timeout_ns) {
    uint64_t due_ns = hs_now_ns() + timeout_ns, slept_ns = 0;
    for (size_t i = 0; i < HS_HOLD_COUNTS; i++) {
        for (; HS_LOAD(hs_phase_page->holds[i].count, SEQ_CST); slept_ns += SLEEP_NS) {
            if (slept_ns >= timeout_ns || hs_now_ns() >= due_ns) return false;
            hs_sleep(SLEEP_NS);
        }
    }
    return true;
}
