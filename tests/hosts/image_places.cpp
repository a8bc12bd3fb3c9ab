// usage: image_places PLUGIN [OPTION]
// Keeps one block in each kind of place, and tells them apart by size. Prints a line, and waits.
// NOLINTBEGIN(clang-analyzer-unix.Malloc): it leaks on purpose
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION extern "C" __attribute__((noinline))

namespace shop {
struct Item {
    virtual ~Item() {}
};
struct Priced {
    virtual ~Priced() {}
};
template <int N> struct Box : Item, Priced { char bytes[20008 + 16 * N - 16]; };
void *volatile shelf[3];
} // namespace shop

static thread_local void *volatile own_local;
static sem_t ready;
enum { STACK_BYTES = 64 << 10 };

// No copy of the address is left below the caller's frame.
FUNCTION void *scrubbed(void *block) {
    char below[4096];
    explicit_bzero(below, sizeof below);
    return block;
}

FUNCTION void put(void *volatile *place, size_t number) {
    *place = malloc(20008 + 16 * number);
}

FUNCTION void keep(void *volatile *place, size_t number) {
    put(place, number);
    scrubbed(nullptr);
    asm volatile(
        "xor %%esi,%%esi; xor %%edx,%%edx; xor %%ecx,%%ecx; xor %%r8d,%%r8d; xor %%r9d,%%r9d;"
        "xor %%r10d,%%r10d; xor %%edi,%%edi" ::
            : "rsi", "rdx", "rcx", "r8", "r9", "r10", "rdi");
}

FUNCTION void rest() {
    sem_post(&ready);
    for (;;) pause();
}

FUNCTION void leave_far_below(size_t number) {
    void *volatile dead[2048];
    keep(&dead[0], number);
}

#define HOLDER(name, number, then) \
    FUNCTION void name(int = 0) {  \
        void *volatile held;       \
        keep(&held, number);       \
        then;                      \
        (void)held;                \
    }

FUNCTION void switch_to(void (*function)(int), void *stack) {
    ucontext_t parked = {}, fiber = {};
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, STACK_BYTES};
    makecontext(&fiber, (void (*)())function, 1, 0);
    swapcontext(&parked, &fiber);
}

HOLDER(in_handler, 10, rest())
HOLDER(interrupted, 11, raise(SIGUSR1))
HOLDER(in_heap_fiber, 12, rest())
HOLDER(parked, 13, switch_to(in_heap_fiber, malloc(STACK_BYTES)))
HOLDER(in_worker, 14, leave_far_below(15); rest())

FUNCTION void in_inner_fiber(int) {
    rest();
}

FUNCTION void parked_below(void *stack) {
    void *volatile held;
    keep(&held, 16);
    switch_to(in_inner_fiber, stack);
    (void)held;
}

FUNCTION void outside_libc() {
    void *volatile held[2];
    keep(&held[0], 17);
    keep(&held[1], 18);
    asm volatile(
        "movq (%0),%%xmm5; movq $0,(%0); mov 8(%0),%%rax; mov %%rax,-120(%%rsp);"
        "xor %%eax,%%eax; movq $0,8(%0); lock incl (%1); 1: mov $34,%%eax; syscall; jmp 1b" ::"b"(
            held),
        "d"(&ready)
        : "rax", "rcx", "r11", "xmm5", "memory");
}

FUNCTION void *run(void *which) {
    char inner_stack[STACK_BYTES] = {};
    stack_t alternate = {inner_stack, 0, sizeof inner_stack};
    void *volatile held;
    switch ((size_t)which) {
    case 0: sigaltstack(&alternate, nullptr), interrupted(); break;
    case 1: parked(); break;
    case 2: in_worker(); break;
    case 3: parked_below(inner_stack); break;
    case 4: outside_libc(); break;
    case 5:
        keep(&held, 19);
        sem_post(&ready);
        return held;
    default: keep(&held, 20), keep(&own_local, 21);
    }
    return nullptr;
}

static void *volatile *mapped(int flags, int descriptor) {
    return (void *volatile *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, flags, descriptor, 0);
}

FUNCTION void fill(char **arguments) {
    shop::shelf[1] = new shop::Box<0>();
    keep(&own_local, 1);
    void *plugin = dlopen(arguments[1], RTLD_NOW);
    keep((void **)dlsym(plugin, "plugin_local"), 2);
    keep((void **)dlsym(plugin, "plugin_global"), 3);
    void *volatile *page = mapped(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    keep(page, 4);
    if (arguments[2]) madvise((void *)page, 4096, MADV_DONTDUMP);
    mprotect((void *)page, 4096, PROT_READ);
    keep(mapped(MAP_SHARED | MAP_ANONYMOUS, -1), 5);
    int self = open("/proc/self/exe", O_RDONLY);
    keep(mapped(MAP_PRIVATE, self) + 500, 6); // an ELF file that is no module
    pthread_key_t key;
    pthread_key_create(&key, nullptr);
    pthread_setspecific(key, malloc(20008 + 16 * 7));
    keep((void **)&arguments[1], 8);
}

FUNCTION void start_threads() {
    struct sigaction action = {};
    action.sa_handler = in_handler;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    pthread_t thread;
    for (size_t i = 0; i < 7; i++) pthread_create(&thread, nullptr, run, (void *)i);
    pthread_join(thread, nullptr);
    for (int count = 0; count < 6; usleep(1000)) sem_getvalue(&ready, &count);
}

int main(int, char **arguments) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fill(arguments);
    start_threads();
    leave_far_below(9);
    if (write(1, "\n", 1) == 1) rest();
}
// NOLINTEND(clang-analyzer-unix.Malloc)
