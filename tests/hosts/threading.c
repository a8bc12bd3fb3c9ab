// Threads in great numbers, on small stacks, and ending in odd ways.
#include "tests/hosts/modes.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static pthread_barrier_t barrier;

static void *mark_and_wait(void *unused) {
    marked();
    pthread_barrier_wait(&barrier);
    return unused;
}

static void thousand(void) {
    static pthread_t threads[1000];
    pthread_barrier_init(&barrier, NULL, 1000);
    for (int i = 0; i < 1000; i++) threads[i] = start_thread(mark_and_wait, NULL, 64 << 10);
    for (int i = 0; i < 1000; i++) join(threads[i]);
}

static long mapped_pages(void) {
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(text, sizeof text, file));
    fclose(file);
    return atol(text);
}

SITE static void *passing(void *unused) {
    free(malloc(1000));
    return unused;
}

// What the library kept of each thread would come to more than a kilobyte.
static void in_turn(int count) {
    for (int i = 0; i < 100; i++) join(start_thread(passing, NULL, 64 << 10));
    long pages = mapped_pages();
    for (int i = 100; i < count; i++) join(start_thread(passing, NULL, 64 << 10));
    REQUIRE(mapped_pages() - pages < 64);
    marked();
}

static void procession(void) {
    in_turn(1000);
}

static void long_procession(void) {
    in_turn(100000);
}

static void smallest_stack(void) {
    join(start_thread(marking_thread, NULL, (size_t)PTHREAD_STACK_MIN));
}

static pthread_key_t keys[40];

// Setting the key again makes libc call this in each of its four rounds.
static void mark_at_end(void *value) {
    marked();
    pthread_setspecific(keys[0], value);
}

static void *set_first_key(void *unused) {
    pthread_setspecific(keys[0], keys);
    return unused;
}

static void destructors(void) {
    REQUIRE(pthread_key_create(&keys[0], mark_at_end) == 0);
    for (int i = 0; i < 5; i++) join(start_thread(set_first_key, NULL, 0));
}

static void take_keys(int count, char **arguments, char **variables) {
    (void)variables;
    if (count < 2 || strcmp(arguments[1], "many_keys") != 0) return;
    for (int i = 0; i < 40; i++) REQUIRE(pthread_key_create(&keys[i], NULL) == 0);
}
__attribute__((section(".preinit_array"), used)) static __typeof__(take_keys) *early = take_keys;

// Past the 32nd key, libc allocates room for the values. That is this thread's first allocation.
static void *set_last_key(void *unused) {
    pthread_setspecific(keys[39], keys);
    marked();
    REQUIRE(pthread_getspecific(keys[39]) == keys);
    return unused;
}

// The allocator may set a key of its own, whose room is not to be taken for a mark.
static void *allocate_first(void *unused) {
    passing(unused);
    return marking_thread(unused);
}

static void many_keys(void) {
    for (int i = 0; i < 50; i++) join(start_thread(i % 2 ? set_last_key : allocate_first, NULL, 0));
}

static void *leave_by_trap(void *unused) {
    marked();
    syscall(SYS_exit, 0);
    return unused;
}

// The thread's variables are on its stack, and cannot be read at the exit.
static void raw_exit(void) {
    enum { STACK_BYTES = 1 << 20 };
    void *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    REQUIRE(pthread_create(&thread, &attributes, leave_by_trap, NULL) == 0);
    join(thread);
    mprotect(stack, STACK_BYTES, PROT_NONE);
}

static void *ask_own_stack(void *unused) {
    pthread_attr_t attributes;
    REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_destroy(&attributes);
    marked();
    return unused;
}

static void own_stack(void) {
    ask_own_stack(NULL);
    join(start_thread(ask_own_stack, NULL, 0));
}

static int reached;

static void *allocate_while_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    for (int i = 0; i < 10; i++) marked();
    reached = 1;
    pthread_testcancel();
    return unused;
}

static void cancelled(void) {
    REQUIRE(join(start_thread(allocate_while_cancelled, NULL, 0)) == PTHREAD_CANCELED && reached);
}

MAIN_OF_MODES(MODE(thousand), MODE(procession), MODE(long_procession), MODE(smallest_stack),
              MODE(destructors), MODE(many_keys), MODE(raw_exit), MODE(own_stack), MODE(cancelled))
