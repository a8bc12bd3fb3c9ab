// Runs a signal handler between the library's instructions, by single-stepping a realloc and a
// free. Without the library there is nothing to interrupt, and it takes no step.
#include "tests/hosts/library_code.h"
#include "tests/hosts/modes.h"

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, CHILDREN = 24 };

static void (*volatile action)(void);
static volatile long steps, chosen_step; // every step if negative
static volatile bool was_cut_short;

// `rep stos` traps after each element, so clearing one large record would be most of the steps.
// This does all but the last two elements, which leaves a step in its middle.
static void hasten_clearing(greg_t *registers) {
    const void *code = (void *)registers[REG_RIP];
    greg_t width = !memcmp(code, "\xf3\xaa", 2)       ? 1
                   : !memcmp(code, "\xf3\xab", 2)     ? 4
                   : !memcmp(code, "\xf3\x48\xab", 3) ? 8
                                                      : 0;
    if (!width || registers[REG_RAX] || registers[REG_RCX] <= 2) return;
    greg_t bytes = (registers[REG_RCX] - 2) * width;
    memset((void *)registers[REG_RDI], 0, bytes);
    registers[REG_RDI] += bytes;
    registers[REG_RCX] = 2;
}

static void on_step(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if ((uintptr_t)registers[REG_RIP] - library_start >= library_bytes) return;
    // A trap while signals are blocked would be fatal.
    bool is_blocking = registers[REG_RAX] == SYS_rt_sigprocmask &&
                       memcmp((void *)registers[REG_RIP], "\x0f\x05", 2) == 0;
    was_cut_short |= is_blocking;
    bool is_chosen = steps++ == chosen_step;
    if (is_blocking || is_chosen) registers[REG_EFL] &= ~TRAP_FLAG;
    if (action && (is_chosen || chosen_step < 0)) action();
    if (!is_chosen) hasten_clearing(registers);
}

__attribute__((noinline)) static void set_flags(long flags) {
    __asm__ volatile("push %0\n popf" : : "r"(flags) : "cc", "memory");
}

SITE static void stepped(void (*act)(void), long step) {
    void *block = malloc(100000);
    action = act;
    chosen_step = step;
    steps = 0;
    was_cut_short = false;
    if (act && library_bytes) set_flags(TRAP_FLAG);
    free(realloc(block, 100001));
    set_flags(0);
}

static void nothing(void) {}

// Returns the number of steps, once caches are warm.
static long prepare(void) {
    struct sigaction handler = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGTRAP, &handler, NULL) == 0);
    dl_iterate_phdr(find_library, NULL);
    for (int i = 0; i < 2; i++) stepped(i ? nothing : NULL, -1);
    REQUIRE(!library_bytes || steps > 100);
    return steps;
}

static void allocate(void) {
    free(malloc(10));
}

// The steps end early if the library happens to grow its file, since it blocks signals for that.
static void allocates(void) {
    prepare();
    int tries = 0;
    do stepped(allocate, -1);
    while (was_cut_short && ++tries < 5);
    marked();
}

SITE static void allocate_once(void) {
    keep(malloc(10));
}

// Each child allocates at one of the first steps, among them those before the slow path begins.
static void allocates_early(void) {
    prepare();
    for (long i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        for (int round = 0; !child && round < 2; round++) stepped(round ? allocate_once : NULL, i);
        if (!child) exit(0);
        await_success(child);
    }
    marked();
}

static void *victim;

static void free_victim(void) {
    free(victim);
    victim = NULL;
}

SITE static void released(void) {
    victim = malloc(100000);
}

static void frees(void) {
    long count = prepare();
    for (long i = 0; i < CHILDREN; i++) {
        released();
        stepped(free_victim, count * i / CHILDREN);
        free_victim();
    }
    marked();
}

static volatile pid_t forked;

static void fork_here(void) {
    forked = fork();
}

// The child returns from the handler into the middle of the library.
static void forks(void) {
    long count = prepare();
    for (long i = 0; i < CHILDREN; i++) {
        forked = -1;
        stepped(fork_here, count * i / CHILDREN);
        if (forked < 0) fork_here();
        if (!forked) {
            marked();
            exit(0);
        }
        await_success(forked);
    }
    marked();
}

static sigjmp_buf escape;

static void exit_here(void) {
    exit(0);
}

static void jump(void) {
    siglongjmp(escape, 1);
}

static void in_children(void (*act)(void)) {
    long count = prepare();
    for (volatile long i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        if (child) {
            await_success(child);
            continue;
        }
        for (volatile int round = 0; round < 2; round++)
            if (!sigsetjmp(escape, 1)) stepped(round ? act : NULL, count * i / CHILDREN);
        for (int j = 0; j < 10; j++) free(malloc(100000));
        exit(0);
    }
    marked();
}

static void exits(void) {
    in_children(exit_here);
}

static void jumps(void) {
    in_children(jump);
}

MAIN_OF_MODES(MODE(allocates), MODE(allocates_early), MODE(frees), MODE(forks), MODE(exits),
              MODE(jumps))
