// A frozen process notices nothing, whatever becomes of us.
#include "tests/trace/target.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/wait.h>

static int steps_left, ends[2], semaphore;

long __real_ptrace(int request, pid_t pid, void *address, void *data);
long __wrap_ptrace(int request, pid_t pid, void *address, void *data);
long __wrap_ptrace(int request, pid_t pid, void *address, void *data) {
    if (steps_left && !--steps_left) raise(SIGKILL);
    return __real_ptrace(request, pid, address, data);
}

static void count_signal(int number) {
    (void)number;
    board->count++;
}

enum { EPOLL, SIGWAIT, SEMOP, RECEIVE, PPOLL, POLL, CALLS };
static const char *const call_names[CALLS] = {"epoll_wait", "sigtimedwait", "semop",
                                              "recv",       "ppoll",        "poll"};

// Returns zero, or the call's error, or 99 if its signal mask has changed.
static int block_in(int call) {
    sigset_t usr2, none, after;
    sigemptyset(&none);
    usr2 = none;
    sigaddset(&usr2, SIGUSR2);
    sigprocmask(SIG_SETMASK, &usr2, NULL);
    signal(SIGUSR1, count_signal);
    struct epoll_event event = {.events = EPOLLIN};
    struct pollfd wanted = {.fd = ends[0], .events = POLLIN};
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 99},
               sizeof(struct timeval));
    board->is_ready = true;
    long result = call == EPOLL     ? epoll_wait(poller, &event, 1, -1)
                  : call == SIGWAIT ? sigwaitinfo(&usr2, NULL)
                  : call == SEMOP   ? semop(semaphore, &(struct sembuf){.sem_op = -1}, 1)
                  : call == RECEIVE ? recv(ends[0], &event, 1, 0)
                  : call == PPOLL   ? ppoll(&wanted, 1, NULL, &none)
                                    : poll(&wanted, 1, 99000);
    if (result < 0) return errno;
    sigprocmask(SIG_SETMASK, NULL, &after);
    return sigismember(&after, SIGUSR2) && !sigismember(&after, SIGUSR1) ? 0 : 99;
}

static pid_t start_blocked(int call) {
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pid_t pid = start_target(block_in, call);
    AWAIT(state_of(pid) == 'S');
    return pid;
}

static void end_blocked(pid_t pid, int call) {
    AWAIT(strchr("SZ", state_of(pid)));
    if (call == SIGWAIT) kill(pid, SIGUSR2);
    if (call == SEMOP) semop(semaphore, &(struct sembuf){.sem_op = 1}, 1);
    ck_assert_int_eq(write(ends[1], "x", 1), 1);
    AWAIT(state_of(pid) == 'Z');
    if (call == SEMOP) semctl(semaphore, 0, IPC_RMID);
    close(ends[0]);
    close(ends[1]);
    end_target(pid);
}

START_TEST(a_blocked_call_goes_on) {
    grow_large();
    if (_i == SEMOP) semaphore = semget(IPC_PRIVATE, 1, 0600);
    pid_t pid = start_blocked(_i);
    visit(pid);
    visit(pid);
    end_blocked(pid, _i);
}

static int signal_to_send;
static void send_signal(void *pid) {
    kill(*(pid_t *)pid, signal_to_send);
}

static void signal_while_stopped(pid_t pid, int number) {
    struct image image;
    signal_to_send = number;
    ck_assert(
        freeze_process(&(struct freeze_request){(uint32_t)pid, false, send_signal, &pid}, &image));
    image_free(&image);
}

START_TEST(only_a_handled_signal_interrupts) {
    grow_large();
    pid_t pid = start_blocked(EPOLL);
    signal_while_stopped(pid, SIGWINCH);
    signal_while_stopped(pid, SIGSTOP);
    AWAIT(state_of(pid) == 'T');
    kill(pid, SIGCONT);
    signal_while_stopped(pid, SIGUSR1);
    int status;
    waitpid(pid, &status, 0);
    ck_assert_int_eq(status, W_EXITCODE(EINTR, 0));
    ck_assert_int_eq(board->count, 1);
}

static int count_signals(int unused) {
    signal(SIGRTMIN, count_signal);
    signal(SIGCHLD, count_signal);
    return idle(unused);
}

START_TEST(no_signal_is_lost_or_added) {
    enum { SIGNALS = 3000 };
    grow_large();
    pid_t pid = start_target(count_signals, 0), sender = fork();
    if (!sender) {
        for (int sent = 0; sent < SIGNALS; usleep(20))
            sent += !sigqueue(pid, SIGRTMIN, (union sigval){0});
        _exit(0);
    }
    do visit(pid);
    while (!waitpid(sender, NULL, WNOHANG));
    end_target(pid);
    ck_assert_int_eq(board->count, SIGNALS);
}

static int write_much(int bytes) {
    static char text[1 << 20];
    board->is_ready = true;
    return write(ends[1], text, (size_t)bytes) != bytes;
}

START_TEST(a_blocked_write_is_not_cut_short) {
    static char text[1 << 20];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pid_t pid = start_target(write_much, sizeof text);
    AWAIT(state_of(pid) == 'S');
    assert_contains(refusal_of(pid), "blocked in a write");
    ck_assert_int_eq(recv(ends[0], text, sizeof text, MSG_WAITALL), sizeof text);
    end_target(pid);
}

// Holds values in a general register, the red zone and the top of a vector register.
static int spin(int unused) {
    static char alternate[1 << 16];
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
    sigaltstack(&stack, NULL);
    long sum = unused;
#ifdef __x86_64__
    __asm__ volatile("vpcmpeqd %%xmm7, %%xmm7, %%xmm7; vinsertf128 $1, %%xmm7, %%ymm7, %%ymm7;"
                     "movq $5, -128(%%rsp); mov $40, %%r11d; movl $1, %1;"
                     "1: movq $1, %3; pause; cmpl $0, %2; je 1b;"
                     "vextractf128 $1, %%ymm7, %%xmm7; vmovq %%xmm7, %0;"
                     "add %%r11, %0; add -128(%%rsp), %0"
                     : "=&a"(sum), "+m"(board->is_ready), "+m"(board->must_end), "+m"(board->count)
                     :
                     : "r11", "xmm7", "memory");
#endif
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    sigaltstack(NULL, &stack);
    return sum != 44 || sigismember(&mask, SIGTERM) || stack.ss_sp != alternate || wait(NULL) != -1;
}

// Returns whether the scanner lived through all its steps.
static bool scan_until_killed(pid_t pid, int step) {
    pid_t scanner = fork();
    if (!scanner) {
        steps_left = step;
        visit(pid);
        _exit(0);
    }
    int status;
    waitpid(scanner, &status, 0);
    ck_assert(status == 0 || status == SIGKILL);
    return !status;
}

// As a subreaper, we inherit the clone, and see how it ended.
START_TEST(a_killed_scanner_harms_nothing) {
    grow_large();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int step = 0, clones = 0;
    for (bool is_whole = false; !is_whole;) {
        pid_t pid = _i ? start_blocked(PPOLL) : start_target(spin, 0);
        is_whole = scan_until_killed(pid, ++step);
        if (_i)
            end_blocked(pid, PPOLL);
        else
            end_target(pid);
        for (int status; wait(&status) > 0; clones++) ck_assert_int_eq(status, 0);
    }
    ck_assert_int_gt(step, 40);
    ck_assert_int_gt(clones, 20);
}

START_TEST(a_suspended_scanner_lets_go) {
    pid_t pid = start_target(idle, 0), scanner = fork();
    if (!scanner) {
        struct image image;
        bool is_frozen = freeze_process(
            &(struct freeze_request){.pid = (uint32_t)pid, .is_exiting = true}, &image);
        raise(SIGTSTP);
        raise(SIGSTOP);
        _exit(!is_frozen || state_of(pid) != 't' || !image_release(&image));
    }
    int status;
    waitpid(scanner, &status, 0);
    ck_assert_int_eq(status, 0);
    end_target(pid);
}

// `make soak` does more of this.
START_TEST(memcached_serves_through_scans) {
    assert_contains(shell_ok("PYTHONPATH=$SOURCE/scripts python3 -B -m soak.scans --build $BUILD "
                             "--scans 3 memcached"),
                    "none failed");
}

void add_tests(TCase *tests) {
    add_rows(tests, a_blocked_call_goes_on, CALLS, call_names[_i]);
    tcase_add_test(tests, only_a_handled_signal_interrupts);
    tcase_add_test(tests, no_signal_is_lost_or_added);
    tcase_add_test(tests, a_blocked_write_is_not_cut_short);
    add_rows(tests, a_killed_scanner_harms_nothing, 2, _i ? "blocked" : "running");
    tcase_add_test(tests, a_suspended_scanner_lets_go);
    tcase_add_test(tests, memcached_serves_through_scans);
}
