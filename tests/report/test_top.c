#include "report/top/table.h"
#include "tests/report/controlled.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAVES_THE_SCREEN "\033[?1049l"

struct session {
    pid_t host;
    int orders;
    int answers;
    pid_t top;
    int terminal;
};

static void order(const struct session *session, const char *line) {
    char answer[sizeof "done"];
    ck_assert_int_gt(write(session->orders, line, strlen(line)), 0);
    ck_assert_int_eq(read(session->answers, answer, sizeof answer), sizeof answer);
}

static void start_host(struct session *session) {
    int orders[2], answers[2];
    ck_assert(pipe2(orders, O_CLOEXEC) == 0 && pipe2(answers, O_CLOEXEC) == 0);
    session->host = fork();
    if (session->host == 0) {
        dup2(orders[0], STDIN_FILENO);
        dup2(answers[1], STDOUT_FILENO);
        execle(BUILD_DIR "/tests/hosts/controlled", "controlled", NULL,
               (const char *[]){"LD_PRELOAD=" BUILD_DIR "/libheapsieve.so", EXACT, NULL});
        _exit(127);
    }
    close(answers[1]);
    session->orders = orders[1];
    session->answers = answers[0];
}

static void stop_host(const struct session *session) {
    close(session->orders);
    ck_assert_int_eq(waitpid(session->host, NULL, 0), session->host);
}

static struct session start(void) {
    struct session session;
    start_host(&session);
    order(&session, "a\n");
    session.top = forkpty(&session.terminal, NULL, NULL, &(struct winsize){24, 80, 0, 0});
    if (session.top == 0) {
        execle(BUILD_DIR "/heapsieve", "heapsieve", "top", "-d", "0.05",
               formatted("%d", session.host), NULL, (const char *[]){"TERM=xterm", NULL});
        _exit(127);
    }
    return session;
}

static void press(const struct session *session, const char *keys) {
    ck_assert_int_gt(write(session->terminal, keys, strlen(keys)), 0);
}

// Reads the terminal until the text appears, pressing any `keys` in each pause. The test's time
// limit ends a wait in vain.
static void expect_pressing(const struct session *session, const char *text, const char *keys) {
    char *seen = "";
    while (!strstr(seen, text)) {
        char more[4096];
        while (keys && poll(&(struct pollfd){session->terminal, POLLIN, 0}, 1, 20) == 0)
            press(session, keys);
        ssize_t bytes = read(session->terminal, more, sizeof more);
        ck_assert_msg(bytes > 0, "\"%s\" is not in:\n%.3000s", text, seen);
        seen = formatted("%s%.*s", seen, (int)bytes, more);
    }
}

static void expect(const struct session *session, const char *text) {
    expect_pressing(session, text, NULL);
}

// Ctrl-L has whole lines drawn, where otherwise only the changed letters are.
static void expect_redrawn(const struct session *session, const char *text) {
    expect_pressing(session, text, "\f");
}

static void resize(const struct session *session, unsigned short rows, unsigned short columns) {
    ck_assert_int_eq(ioctl(session->terminal, TIOCSWINSZ, &(struct winsize){rows, columns, 0, 0}),
                     0);
}

static int finish(const struct session *session) {
    int status;
    expect(session, LEAVES_THE_SCREEN);
    ck_assert_int_eq(waitpid(session->top, &status, 0), session->top);
    return status;
}

START_TEST(it_follows_keys_sizes_and_the_end_of_the_process) {
    struct session session = start();
    expect(&session, "first");
    press(&session, "g");
    expect_redrawn(&session, "sites by growth");
    resize(&session, 1, 1);
    resize(&session, 3, 32);
    press(&session, "a");
    expect_redrawn(&session, "sites by allocation");
    resize(&session, 30, 100);
    order(&session, "b\n");
    press(&session, "l");
    expect_redrawn(&session, "second");
    stop_host(&session);
    expect_redrawn(&session, "has ended");
    press(&session, "q");
    ck_assert_int_eq(finish(&session), 0);
}

START_TEST(an_interrupt_gives_the_terminal_back) {
    struct session session = start();
    expect(&session, "first");
    press(&session, "\003");
    ck_assert_int_eq(WTERMSIG(finish(&session)), SIGINT);
    stop_host(&session);
}

static const char *const leaders[ORDER_COUNT] = {" second ", " churn ", " third "};

START_TEST(each_order_has_its_own_leader) {
    struct session session;
    struct watch watch;
    start_host(&session);
    for (int i = 0; i < 2; i++) order(&session, "b\n");
    ck_assert(watch_open(&watch, formatted("%d", session.host), false, (directory_list){0}, false));
    order(&session, "c\n");
    for (int i = 0; i < 6; i++) order(&session, "s\n");
    ck_assert(watch_refresh(&watch));
    for (enum top_order sort = 0; sort < ORDER_COUNT; sort++) {
        char *text;
        size_t bytes;
        struct page page = {open_memstream(&text, &bytes), DEFAULT_COLUMNS, 0};
        put_top(&page, &watch, sort, 2);
        fclose(page.out);
        ck_assert_int_eq(count_lines(text), 2);
        assert_contains(text, leaders[sort]);
        free(text);
    }
    stop_host(&session);
}

START_TEST(without_a_terminal_it_prints_plain_tables) {
    char *out = beside_host(EXACT, "order a; $HEAPSIEVE top -d 0.01 --count 2 $pid");
    assert_contains(out, "\n\ncontrolled (pid ");
    assert_contains(out, "4.58 MiB                   0           0  first");
    assert_lacks(out, "\033");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, it_follows_keys_sizes_and_the_end_of_the_process);
    tcase_add_test(tests, an_interrupt_gives_the_terminal_back);
    tcase_add_test(tests, each_order_has_its_own_leader);
    tcase_add_test(tests, without_a_terminal_it_prints_plain_tables);
}
