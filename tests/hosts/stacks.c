// Allocates on stacks that are not the thread's own, and under frames that mislead.
#include "tests/hosts/machine.h"
#include "tests/hosts/modes.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE_BYTES = 4096 };

// Between two pages that fault.
static char *guarded(size_t bytes) {
    char *start = mmap(NULL, bytes + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED && !mprotect(start + PAGE_BYTES, bytes, PROT_READ | PROT_WRITE));
    return start + PAGE_BYTES;
}

SITE static void in_fiber(void) {
    marked();
}

static void run_fiber(char *stack, size_t bytes) {
    static ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    REQUIRE(swapcontext(&home, &fiber) == 0);
}

static void fibers(void) {
    free(malloc(1000));
    for (int i = 0; i < 20; i++) {
        char *stack = guarded(2 * PAGE_BYTES);
        run_fiber(stack, 2 * PAGE_BYTES);
        munmap(stack, 2 * PAGE_BYTES);
    }
}

static void handler(int number) {
    (void)number;
    marked(); // NOLINT(bugprone-signal-handler): raise makes the signal synchronous
}

SITE static void alternate(void) {
    stack_t stack = {.ss_sp = guarded(8 * PAGE_BYTES), .ss_size = 8 * PAGE_BYTES};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    for (int i = 0; i < 5; i++) raise(SIGUSR1);
}

typedef void trampoline(void (*callee)(void), uintptr_t junk);

static trampoline *compile(const char *code, size_t bytes) {
    char *page = memcpy(guarded(PAGE_BYTES), code, bytes);
    REQUIRE(mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(page, page + bytes);
    return (trampoline *)page;
}

SITE static void compiled(void) {
    const char code[] = CODE_WITH_FRAME_POINTER;
    compile(code, sizeof code)(marked, 0);
}

trampoline with_wrong_table;
FUNCTION(with_wrong_table, WITH_WRONG_TABLE);

static void junk(void) {
    const char code[] = CODE_WITH_JUNK_POINTER;
    trampoline *without_table = compile(code, sizeof code);
    uintptr_t page = (uintptr_t)guarded(PAGE_BYTES),
              loop[2] = {0, (uintptr_t)with_wrong_table + WRONG_TABLE_RETURN};
    loop[0] = (uintptr_t)loop;
    memset((void *)page, 0xa5, PAGE_BYTES);
    const uintptr_t values[] = {
        0,           1,        UINTPTR_MAX - 7,       UINT64_C(1) << 63,
        page,        page - 8, page + PAGE_BYTES - 8, page + PAGE_BYTES - 11,
        loop[0] + 3, loop[0]};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        without_table(marked, values[i]);
        with_wrong_table(marked, values[i]);
    }
}

SITE static void *first_with_paint(void *unused) {
    enum { STACK_BYTES = 16 * PAGE_BYTES };
    char *stack = memset(guarded(STACK_BYTES), 'x', STACK_BYTES);
    run_fiber(stack, STACK_BYTES);
    printf("%zu\n", STACK_BYTES - strspn(stack, "x"));
    return unused;
}

// Prints how much stack a thread's first allocations take.
static void depth(void) {
    join(start_thread(first_with_paint, NULL, 0));
}

MAIN_OF_MODES(MODE(fibers), MODE(alternate), MODE(compiled), MODE(junk), MODE(depth))
