// A timer that interrupts a loop of allocations at any instruction. How often it fires is left to
// chance, so its handler touches neither the digest nor the marked blocks.
#include "tests/mixed/host/script.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct alarm {
    timer_t timer;
    enum { MAPS, ALLOCATES, JUMPS } act;
    volatile sig_atomic_t is_set;
    volatile sig_atomic_t may_jump;
    sigjmp_buf back;
};

static uintptr_t libc_start, libc_end;

static int find_libc(struct dl_phdr_info *module, size_t bytes, void *unused) {
    (void)bytes, (void)unused;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        libc_start = module->dlpi_addr + segment->p_vaddr;
        libc_end = libc_start + segment->p_memsz;
        if ((uintptr_t)gnu_get_libc_version - libc_start < segment->p_memsz) return 1;
    }
    return 0;
}

// glibc's allocator calls nothing outside libc. The others do, and so may be busy at any address.
static bool is_allocator_idle(const ucontext_t *context) {
#ifdef __x86_64__
    uintptr_t pc = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t pc = context->uc_mcontext.pc;
#endif
    return image.has_glibc_malloc && (pc < libc_start || pc >= libc_end);
}

static void handle(int number, siginfo_t *details, void *context) {
    (void)number;
    struct alarm *alarm = details->si_value.sival_ptr;
    int saved_errno = errno;
    alarm->is_set = false;
    if (alarm->act == MAPS || !is_allocator_idle(context)) {
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    } else if (alarm->act == ALLOCATES) {
        free(malloc(20000));
    } else if (alarm->may_jump) {
        ADD(image.count.cut_calls, 1);
        ADD(image.count.jumps, 1);
        siglongjmp(alarm->back, 1);
    }
    errno = saved_errno;
}

void prepare_timers(void) {
    REQUIRE(dl_iterate_phdr(find_libc, NULL));
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    REQUIRE(sigaction(SIGUSR2, &action, NULL) == 0);
}

// The timer fires once for each setting, so that a slow handler cannot starve the loop.
SITE static void allocate_until_jump(struct alarm *alarm, long delay_ns) {
    if (sigsetjmp(alarm->back, 1)) return;
    alarm->may_jump = true;
    for (size_t i = 0; i < 1000; i++) {
        if (!alarm->is_set) {
            alarm->is_set = true;
            struct itimerspec once = {.it_value.tv_nsec = delay_ns};
            REQUIRE(timer_settime(alarm->timer, 0, &once, NULL) == 0);
        }
        free(malloc(1 + i * 20));
    }
    alarm->may_jump = false;
}

void run_under_timer(struct script *script) {
    struct alarm alarm = {.act = one_in(script, 5) ? JUMPS : one_in(script, 2) ? MAPS : ALLOCATES};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2, .sigev_value.sival_ptr = &alarm};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    struct stack stack = open_alternate_stack(script);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &alarm.timer) == 0);
    allocate_until_jump(&alarm, 20000 + pick(script, 60000));
    REQUIRE(timer_delete(alarm.timer) == 0);
    close_alternate_stack(stack);
}
