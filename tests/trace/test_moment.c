// An image is of one safe moment, whatever the threads are doing.
#include "tests/trace/target.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGE = 4096, THREADS = 64 };

extern const char __executable_start[], etext[];
static volatile uint64_t is_inside;

static uint64_t word_at(const struct image *image, const volatile void *address) {
    uint64_t word;
    ck_assert(image_read_word(image, (uintptr_t)address, &word));
    return word;
}

static void *allocate(void *unused) {
    while (!board->is_ready) usleep(1000);
    board->count++;
    for (size_t i = 0; !board->must_end; i++) {
        void *volatile block = malloc(2000 + i % 5000);
        free(block);
    }
    return unused;
}

static int allocate_in_threads(int count) {
    pthread_t thread;
    for (int i = 0; i < count; i++) pthread_create(&thread, NULL, allocate, NULL);
    return idle(0);
}

START_TEST(busy_threads_all_leave_malloc) {
    pid_t pid = start_target(allocate_in_threads, THREADS);
    struct image image;
    AWAIT(board->count == THREADS);
    freeze(pid, &image);
    board->must_end = true;
    ck_assert_int_eq(image.threads.count, THREADS + 1);
    ck_assert_int_eq(image.threads.items[0].tid, pid);
    for (size_t i = 1; i <= THREADS; i++) {
        uint64_t pc = image.threads.items[i].registers[REGISTER_PC];
        ck_assert(pc > (uintptr_t)__executable_start && pc < (uintptr_t)etext);
    }
    image_free(&image);
    end_target(pid);
}

static void linger(int number) {
    (void)number;
    is_inside = true;
    board->is_ready = true;
    poll(NULL, 0, 200);
    is_inside = false;
}

static ssize_t raise_once(void *cookie, const char *text, size_t bytes) {
    (void)cookie, (void)text;
    if (!board->is_ready) raise(SIGUSR1);
    return (ssize_t)bytes;
}

static int take_signal_in_malloc(int unused) {
    signal(SIGUSR1, linger);
    FILE *out = fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_once});
    setvbuf(out, NULL, _IONBF, 0);
    malloc_info(0, out);
    return idle(unused);
}

START_TEST(a_handler_over_malloc_is_waited_for) {
    pid_t pid = start_target(take_signal_in_malloc, 0);
    struct image image;
    freeze(pid, &image);
    ck_assert(!word_at(&image, &is_inside));
    image_free(&image);
    end_target(pid);
}

static int sleep_over_jemalloc(int unused) {
    setenv("LD_PRELOAD", "libjemalloc.so.2", 1);
    setenv("MALLOC_CONF", "background_thread:true", 1);
    board->is_ready = true;
    return execlp("sleep", "sleep", "99", NULL) + unused;
}

START_TEST(an_allocators_idle_thread_is_no_obstacle) {
    pid_t pid = start_target(sleep_over_jemalloc, 0);
    struct image image = {0};
    while (image.threads.count < 2 ||
           !strcmp(image.threads.items[1].name, "sleep")) { // until it is named
        image_free(&image);
        freeze(pid, &image);
    }
    ck_assert_str_eq(image.threads.items[1].name, "jemalloc_bg_thd");
    image_free(&image);
}

// Each thread starts the next and ends, the main one first.
static void *relay(void *unused) {
    pthread_t next;
    board->count++;
    if (board->must_end) _exit(0);
    usleep(300);
    while (pthread_create(&next, NULL, relay, NULL)) continue;
    pthread_detach(next);
    return unused;
}

static int start_relay(int unused) {
    relay(NULL);
    board->is_ready = !unused;
    pthread_exit(NULL);
}

static void check_stillness(void *unused) {
    (void)unused;
    long count = board->count;
    usleep(2000);
    ck_assert_int_eq(board->count, count);
}

START_TEST(threads_may_start_and_end) {
    grow_large();
    pid_t pid = start_target(start_relay, 0);
    for (int i = 0; i < 15; i++) {
        struct image image;
        ck_assert(freeze_process(
            &(struct freeze_request){.pid = (uint32_t)pid, .while_stopped = check_stillness},
            &image));
        ck_assert(image_release(&image));
        ck_assert_int_eq(child_of(pid), 0);
        image_free(&image);
    }
    end_target(pid);
}

static void *exec_soon(void *delay_us) {
    AWAIT(board->is_ready);
    usleep((useconds_t)(uintptr_t)delay_us);
    execlp("sleep", "sleep", "99", NULL);
    return NULL;
}

static int exec_in_thread(int delay_us) {
    pthread_t thread;
    pthread_create(&thread, NULL, exec_soon, (void *)(uintptr_t)delay_us);
    return allocate_in_threads(2);
}

START_TEST(a_thread_may_call_exec) {
    for (int delay_us = 0; delay_us < 6000; delay_us += 400) {
        pid_t pid = start_target(exec_in_thread, delay_us);
        struct image image = {0};
        do {
            image_free(&image);
            freeze(pid, &image);
        } while (image.threads.count > 1 || strcmp(image.threads.items[0].name, "sleep") != 0);
        image_free(&image);
        AWAIT(state_of(pid) == 'S');
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
}

static int wait_in_vfork(int unused) {
    static char stack[1 << 16];
    int (*body)(void *) = (int (*)(void *))(void (*)(void))idle;
    return clone(body, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL) < unused;
}

START_TEST(a_thread_that_will_not_stop_is_let_go) {
    pid_t pid = start_target(wait_in_vfork, 0);
    assert_contains(refusal_of(pid), "vfork or an uninterruptible sleep");
    end_target(pid);
}

START_TEST(a_stopped_job_stays_stopped) {
    grow_large();
    pid_t pid = start_target(idle, 0);
    kill(pid, SIGSTOP);
    AWAIT(state_of(pid) == 'T');
    visit(pid);
    board->must_end = true;
    AWAIT(!strchr("Rt", state_of(pid)));
    ck_assert_int_eq(state_of(pid), 'T');
    kill(pid, SIGCONT);
    end_target(pid);
}

START_TEST(a_death_spoils_the_image_and_keeps_its_status) {
    pid_t pid = start_target(idle, 0);
    struct image image;
    ck_assert(
        freeze_process(&(struct freeze_request){.pid = (uint32_t)pid, .is_exiting = true}, &image));
    kill(pid, SIGKILL);
    AWAIT(state_of(pid) == 'Z');
    ck_assert(!image_read_word(&image, (uintptr_t)&is_inside, &(uint64_t){0}));
    ck_assert(!image_release(&image));
    int status;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, SIGKILL);
}

enum { PRIVATE, DONT_FORK, WIPE_ON_FORK, SHARED, KINDS };
static volatile uint64_t *areas[KINDS];

static int change_areas(int unused) {
    madvise((void *)areas[DONT_FORK], 3L * PAGE, MADV_DONTFORK);
    madvise((void *)areas[WIPE_ON_FORK], 3L * PAGE, MADV_WIPEONFORK);
    for (int i = 0; i < KINDS; i++) areas[i][PAGE / 8] = 7;
    board->is_ready = true;
    AWAIT(board->count);
    for (int i = 0; i < KINDS; i++) areas[i][0] = areas[i][PAGE / 8] = 8;
    board->count = 0;
    return idle(unused);
}

START_TEST(later_writes_are_not_seen) {
    if (_i) grow_large();
    for (int i = 0; i < KINDS; i++)
        areas[i] = mmap(NULL, 3L * PAGE, PROT_READ | PROT_WRITE,
                        MAP_ANONYMOUS | (i == SHARED ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    pid_t pid = start_target(change_areas, 0);
    struct image image;
    freeze(pid, &image);
    ck_assert_int_eq(child_of(pid) != 0, _i);
    board->count = 1;
    AWAIT(!board->count);
    for (int i = 0; i < KINDS; i++) {
        uint64_t start = (uintptr_t)areas[i];
        struct address_range data =
            image_next_data(&image, (struct address_range){start, start + 3L * PAGE});
        ck_assert(data.start == start + PAGE && data.end == start + 2L * PAGE);
        ck_assert_int_eq(word_at(&image, &areas[i][PAGE / 8]), 7);
        if (i != SHARED) ck_assert_int_eq(word_at(&image, areas[i]), 0);
    }
    ck_assert_int_eq(image.notices.count, 0);
    ck_assert(image_release(&image));
    end_target(pid);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, busy_threads_all_leave_malloc);
    tcase_add_test(tests, a_handler_over_malloc_is_waited_for);
    tcase_add_test(tests, an_allocators_idle_thread_is_no_obstacle);
    tcase_add_test(tests, threads_may_start_and_end);
    tcase_add_test(tests, a_thread_may_call_exec);
    tcase_add_test(tests, a_thread_that_will_not_stop_is_let_go);
    tcase_add_test(tests, a_stopped_job_stays_stopped);
    tcase_add_test(tests, a_death_spoils_the_image_and_keeps_its_status);
    add_rows(tests, later_writes_are_not_seen, 2, _i ? "clone" : "copy");
}
