// Jumps out of the library again and again. After each jump, this thread and another allocate one
// block. Prints the number of jumps.
#include "preload/heapsieve.h"
#include "tests/hosts/library_code.h"
#include "tests/hosts/modes.h"

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { BLOCK_BYTES = 100000 };

static sigjmp_buf escape;
static pthread_barrier_t turn;
static long jumps;

SITE static void same_thread(void) {
    free(malloc(BLOCK_BYTES));
}

SITE static void *other_thread(void *unused) {
    for (;;) {
        pthread_barrier_wait(&turn);
        free(malloc(BLOCK_BYTES));
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static void start_partner(void) {
    REQUIRE(pthread_barrier_init(&turn, NULL, 2) == 0);
    start_thread(other_thread, NULL, 0);
}

// The two threads take turns to be first.
static void after_jump(void) {
    if (++jumps % 2) same_thread();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    if (jumps % 2 == 0) same_thread();
}

static void *give_up(size_t bytes) {
    (void)bytes;
    longjmp(escape, 1);
}

static void from_a_pool(void) {
    start_partner();
    while (jumps < 4) {
        if (!setjmp(escape)) heapsieve_pool_chunk(give_up, BLOCK_BYTES);
        after_jump();
    }
    printf("%ld\n", jumps);
}

#ifdef __x86_64__

enum { TRAP_FLAG = 0x100, EVERY_STEP_UP_TO = 700, MISSES_AT_THE_END = 3 };

static volatile long steps_left;

static void on_step(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if ((uintptr_t)registers[REG_RIP] - library_start >= library_bytes) return;
    if (steps_left-- == 0) siglongjmp(escape, 1);
    // A trap while signals are blocked would be fatal.
    if (registers[REG_RAX] == SYS_rt_sigprocmask &&
        memcmp((void *)registers[REG_RIP], "\x0f\x05", 2) == 0)
        registers[REG_EFL] &= ~TRAP_FLAG;
}

__attribute__((noinline)) static void set_flags(long flags) {
    __asm__ volatile("push %0\n popf" : : "r"(flags) : "cc", "memory");
}

// Single-steps a malloc and its free. Returns false if they end before that step in the library.
SITE static bool jump_at(long step) {
    if (sigsetjmp(escape, 1)) return true;
    steps_left = step;
    set_flags(TRAP_FLAG);
    free(malloc(BLOCK_BYTES));
    set_flags(0);
    return false;
}

// The time grows with the square of the steps, so later ones are tried more thinly.
static void from_each_instruction(void) {
    struct sigaction handler = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGTRAP, &handler, NULL) == 0);
    dl_iterate_phdr(find_library, NULL);
    start_partner();
    jump_at(LONG_MAX);
    for (long step = 0, misses = 0; misses < MISSES_AT_THE_END;) {
        if (!jump_at(step)) {
            misses++;
            continue;
        }
        after_jump();
        misses = 0;
        step += step < EVERY_STEP_UP_TO ? 1 : step / 100;
    }
    printf("%ld\n", jumps);
}

MAIN_OF_MODES(MODE(from_a_pool), MODE(from_each_instruction))
#else
MAIN_OF_MODES(MODE(from_a_pool))
#endif
