// Does one kind of work on each thread until it is told to end, and checks every result.
// usage: busy WORK THREADS
// It shares the file "control" with scripts/soak/cycles.py, so no signal or call has to steer it.
#include "tests/hosts/modes.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

enum { MOST_THREADS = 8, WAIT_MS = 10, PIECE_BYTES = 1 << 16, PIECES = 8, UNUSED_ERRNO = 12345 };
enum order { WORK, REST, END };

static volatile struct control {
    uint64_t order;
    uint64_t resting;
    uint64_t rounds[MOST_THREADS];
} * control;

static int64_t now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

SITE static void passing_block(void) {
    void *block = malloc(1000);
    REQUIRE(block);
    free(block);
}

static void allocating(void) {
    static __thread uintptr_t *blocks[256];
    static __thread unsigned seed;
    for (int i = 0; i < 1000; i++) {
        uintptr_t **slot = &blocks[rand_r(&seed) % 256], *old = *slot, mark = (uintptr_t)slot;
        size_t bytes = 16 + (size_t)rand_r(&seed) % (i % 100 ? 4000 : 400000);
        REQUIRE(!old || old[0] == mark);
        if (i % 4) free(old);
        switch (i % 4) {
        case 0: REQUIRE((*slot = realloc(old, bytes)) && (!old || **slot == mark)); break;
        case 1: REQUIRE((*slot = calloc(1, bytes)) && !**slot); break;
        case 2:
            REQUIRE(!posix_memalign((void **)slot, 64, bytes) && !((uintptr_t)*slot % 64));
            break;
        default: REQUIRE((*slot = malloc(bytes)));
        }
        **slot = mark;
    }
}

static void loading(void) {
    static const unsigned char packed_a[] = {0x78, 0x9c, 0x4b, 4, 0, 0, 0x62, 0, 0x62};
    void *zlib = dlopen("libz.so.1", RTLD_LAZY);
    REQUIRE(zlib);
    int (*uncompress)(char *, unsigned long *, const void *, unsigned long) =
        dlsym(zlib, "uncompress");
    char text[4];
    unsigned long bytes = sizeof text;
    REQUIRE(uncompress && uncompress(text, &bytes, packed_a, sizeof packed_a) == 0);
    REQUIRE(bytes == 1 && text[0] == 'a' && dlclose(zlib) == 0);
}

// tcmalloc and mimalloc have no fork handlers, so another thread may have left them locked.
static void forking(void) {
    extern char tc_malloc __attribute__((weak)), mi_malloc __attribute__((weak));
    pid_t child = fork();
    if (child == 0 && !&tc_malloc && !&mi_malloc) marked();
    if (child == 0) _exit(0);
    await_success(child);
}

static __thread volatile sig_atomic_t handled;

static void handle(int number) {
    (void)number;
    for (int64_t end_us = now_us() + 100; now_us() < end_us;) continue;
    handled++;
}

// Real-time signals queue, so one that is lost or doubled shows.
static void handling(void) {
    handled = 0;
    for (int i = 1; i <= 10; i++) REQUIRE(raise(SIGRTMIN) == 0 && handled == i);
}

// Here the handler has the allocator beneath it.
static void interrupted(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    handled = 0;
    for (int i = 1; i <= 10; i++) {
        REQUIRE(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 50000}, NULL));
        while (handled < i) free(malloc(5000));
        REQUIRE(handled == i);
    }
    REQUIRE(timer_delete(timer) == 0);
}

typedef double vector __attribute__((vector_size(64)));
struct sums {
    vector lanes;
    double extended, spilled;
};

// Nothing here converges, so a wrong bit lasts. As a leaf, it keeps `spilled` in the red zone.
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
add_up(struct sums *sums) {
    vector a = {.1, .2, .3, .4, .5, .6, .7, .8}, b = a / 3, c = a / 7, d = a / 9, e = b, f = c;
    long double extended = 0;
    volatile double spilled = 0;
    for (int i = 0; i < 100000; i++) {
        a += 1e-3, b += a * 1e-5, c += b * 1e-5, d += c * 1e-5, e += d * 1e-5, f += e * 1e-5;
        extended += 0.1L;
        spilled += 0.1;
    }
    *sums = (struct sums){a + b + c + d + e + f, (double)extended, spilled};
}

static void computing(void) {
    static __thread struct sums first;
    struct sums sums;
    if (!first.spilled) {
        REQUIRE(fesetround(FE_UPWARD) == 0);
        add_up(&first);
    }
    errno = UNUSED_ERRNO;
    add_up(&sums);
    REQUIRE(*(volatile int *)&errno == UNUSED_ERRNO && fegetround() == FE_UPWARD);
    for (int i = 0; i < 8; i++) REQUIRE(sums.lanes[i] == first.lanes[i]);
    REQUIRE(sums.extended == first.extended && sums.spilled == first.spilled);
}

static void sleeping(void) {
    int64_t start_us = now_us();
    REQUIRE(usleep(WAIT_MS * 1000) == 0 && now_us() - start_us >= WAIT_MS * 1000);
}

static void sleep_in_handler(int number) {
    (void)number;
    sleeping();
    passing_block();
}

// As PostgreSQL's workers do, it waits and allocates above a handler's frame.
static void living_in_handler(void) {
    const struct sigaction action = {.sa_handler = sleep_in_handler};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

// The kernel does not restart this call after a stop, nor the next.
static void polling(void) {
    struct epoll_event event;
    int poller = epoll_create1(0);
    int64_t start_us = now_us();
    REQUIRE(epoll_wait(poller, &event, 1, WAIT_MS) == 0 && now_us() - start_us >= WAIT_MS * 1000);
    REQUIRE(close(poller) == 0);
}

static void awaiting_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    REQUIRE(sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = WAIT_MS * 1000000}) < 0);
    REQUIRE(errno == EAGAIN);
}

// The other end of a thread's socket is a slow process, which ends when the socket closes.
static __thread int peer;

static int start_peer(bool sends) {
    static char piece[PIECE_BYTES];
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        close(ends[0]);
        while ((sends ? write(ends[1], piece, PIECE_BYTES) : read(ends[1], piece, PIECE_BYTES)) > 0)
            usleep(WAIT_MS * 1000 / PIECES);
        _exit(0);
    }
    close(ends[1]);
    return ends[0];
}

static char message[PIECES * PIECE_BYTES];

static void reading(void) {
    if (!peer) peer = start_peer(true);
    REQUIRE(read(peer, message, sizeof message) > 0);
}

// A stop cuts these short, once they have moved some bytes.
static void receiving_all(void) {
    if (!peer) peer = start_peer(true);
    REQUIRE(recv(peer, message, sizeof message, MSG_WAITALL) == sizeof message);
}

static void writing(void) {
    if (!peer) peer = start_peer(false);
    static __thread unsigned turn;
    struct iovec parts[] = {{message, 100}, {message + 100, sizeof message - 100}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = 2};
    ssize_t count = ++turn % 3 == 0 ? write(peer, message, sizeof message)
                    : turn % 3 == 1 ? writev(peer, parts, 2)
                                    : sendmsg(peer, &header, 0);
    REQUIRE(count == sizeof message);
}

static void (*work)(void);

static void *repeat(void *index) {
    while (control->order != END) {
        work();
        passing_block();
        sigset_t mask;
        REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
        for (int i = 1; i < NSIG; i++) REQUIRE((sigismember(&mask, i) == 1) == (i == SIGUSR2));
        control->rounds[(uintptr_t)index]++;
        if (control->order != REST) continue;
        __atomic_add_fetch(&control->resting, 1, __ATOMIC_SEQ_CST);
        while (control->order == REST) usleep(1000);
        __atomic_sub_fetch(&control->resting, 1, __ATOMIC_SEQ_CST);
    }
    return NULL;
}

int main(int count, char **arguments) {
    static const struct mode works[] = {
        MODE(allocating),       MODE(loading),   MODE(forking),       MODE(handling),
        MODE(interrupted),      MODE(computing), MODE(sleeping),      MODE(polling),
        MODE(awaiting_signal),  MODE(reading),   MODE(receiving_all), MODE(writing),
        MODE(living_in_handler)};
    REQUIRE(count == 3);
    for (size_t i = 0; i < sizeof works / sizeof *works; i++)
        if (strcmp(arguments[1], works[i].name) == 0) work = works[i].run;
    uintptr_t threads = strtoul(arguments[2], NULL, 10);
    control =
        mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, open("control", O_RDWR), 0);
    REQUIRE(work && threads && threads <= MOST_THREADS && control != MAP_FAILED);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    REQUIRE(sigprocmask(SIG_SETMASK, &mask, NULL) == 0);
    REQUIRE(sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = handle}, NULL) == 0);
    pthread_t others[MOST_THREADS];
    for (uintptr_t i = 1; i < threads; i++) others[i] = start_thread(repeat, (void *)i, 0);
    repeat(NULL);
    for (uintptr_t i = 1; i < threads; i++) join(others[i]);
    return 0;
}
