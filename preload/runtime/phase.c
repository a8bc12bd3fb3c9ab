#include "preload/runtime/phase.h"

#include <sys/mman.h>

enum { NO_SUCH_ADVICE = -1 };

struct hs_phase_page *hs_phase_page;

static bool is_wiped;
static long emulated_pid;   // not zero under an emulator that takes any advice and follows none
static uintptr_t *withheld; // holds its own address, unlike whatever a child maps in its place

static bool withhold_page(void) {
    uintptr_t *page = hs_map(HS_PAGE_BYTES);
    if (!page) return false;
    *page = (uintptr_t)page;
    if (emulated_pid) emulated_pid = hs_pid();
    HS_SYSCALL(madvise, page, HS_PAGE_BYTES, MADV_DONTFORK);
    HS_STORE(withheld, page, RELEASE);
    return true;
}

bool hs_phase_open(void) {
    static struct hs_phase_page without_memory;
    struct hs_phase_page *page = hs_map(HS_PAGE_BYTES);
    if (HS_SYSCALL(madvise, page, HS_PAGE_BYTES, NO_SUCH_ADVICE) == 0) emulated_pid = -1;
    is_wiped =
        page && !emulated_pid && HS_SYSCALL(madvise, page, HS_PAGE_BYTES, MADV_WIPEONFORK) == 0;
    HS_STORE(hs_phase_page, page ? page : &without_memory, RELEASE);
    return page;
}

void hs_phase_publish(bool is_profiled) {
    enum hs_phase phase = is_profiled ? HS_PROFILED : HS_NOT_PROFILED;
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
