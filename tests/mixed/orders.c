// Orders of events that are easy to get wrong, each on its own.
#include "tests/hosts/modes.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, WAYS = 4096 };

// Enough bytes to be sampled at any setting, and enough repeats for the stack to be remembered.
SITE static void churn(void) {
    for (int i = 0; i < 500; i++) free(malloc(100000));
}

static char *map_stacks(void *hint, size_t count) {
    char *start = mmap(hint, count * STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    REQUIRE(start != MAP_FAILED);
    return start;
}

// The thread's first samples are taken on a stack that is gone by the next.
static void *outlive_fiber(void *stack) {
    ucontext_t fiber, thread;
    REQUIRE(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &thread;
    makecontext(&fiber, churn, 0);
    REQUIRE(swapcontext(&thread, &fiber) == 0);
    REQUIRE(munmap(stack, STACK_BYTES) == 0);
    churn();
    marked();
    return NULL;
}

static void fiber_first(void) {
    outlive_fiber(map_stacks(NULL, 1));
}

// No guard page lies between the thread's stack and the fiber's, just below it.
static void fiber_below_thread(void) {
    char *stacks = map_stacks(NULL, 2);
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstack(&attributes, stacks + STACK_BYTES, STACK_BYTES) == 0);
    REQUIRE(pthread_create(&thread, &attributes, outlive_fiber, stacks) == 0);
    join(thread);
}

static pthread_barrier_t stack_is_mapped;

static void *outlive_later_fiber(void *stack) {
    pthread_barrier_wait(&stack_is_mapped);
    return outlive_fiber(*(char **)stack);
}

// Likewise, but glibc makes the thread's stack.
static void fiber_below_guardless_thread(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    char *stack;
    size_t bytes;
    REQUIRE(pthread_barrier_init(&stack_is_mapped, NULL, 2) == 0);
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setguardsize(&attributes, 0) == 0);
    REQUIRE(pthread_create(&thread, &attributes, outlive_later_fiber, &stack) == 0);
    REQUIRE(pthread_getattr_np(thread, &attributes) == 0);
    REQUIRE(pthread_attr_getstack(&attributes, (void **)&stack, &bytes) == 0);
    stack = map_stacks(stack - STACK_BYTES, 1);
    pthread_barrier_wait(&stack_is_mapped);
    join(thread);
}

SITE static void branch(unsigned way) {
    if (way < 2) {
        free(malloc(1 << 20));
    } else if (way % 2) {
        branch(way / 2);
        __asm__ volatile("nop"); // keeps the two calls apart
    } else {
        branch(way / 2);
    }
}

// A stack from glibc's cache lets the child start a thread without allocating, so that thread is
// the first to. The one that forked then repeats a stack whose record lies far into the parent's
// profile.
static void thread_first_in_child(void) {
    join(start_thread(marking_thread, NULL, 0));
    for (unsigned way = WAYS / 2; way < WAYS; way++) branch(way);
    for (volatile pid_t child = -1;;) {
        churn();
        marked();
        if (child == 0) _exit(0);
        child = fork();
        if (child) {
            await_success(child);
            return;
        }
        join(start_thread(marking_thread, NULL, 0));
    }
}

static sigjmp_buf before_allocating;

static void jump_back(int number) {
    siglongjmp(before_allocating, number);
}

// Each child jumps out of its very first allocation, a little later than the one before. That
// allocation fails at once, so the allocator itself is never cut short.
static void jump_in_children(int count, char **arguments) {
    for (volatile int us = 1;
         count > 1 && !strcmp(arguments[1], "jump_from_first_allocation") && us <= 200; us++) {
        pid_t child = fork();
        if (child) {
            await_success(child);
            continue;
        }
        signal(SIGALRM, jump_back);
        if (!sigsetjmp(before_allocating, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = us}, NULL);
            for (volatile size_t half = SIZE_MAX / 2;;) REQUIRE(!calloc(half, 4));
        }
        _exit(!malloc(1));
    }
}

__attribute__((section(".preinit_array"),
               used)) static void (*before_all)(int, char **) = jump_in_children;

static void jump_from_first_allocation(void) {
    marked();
}

MAIN_OF_MODES(MODE(jump_from_first_allocation), MODE(fiber_first), MODE(fiber_below_thread),
              MODE(fiber_below_guardless_thread), MODE(thread_first_in_child))
