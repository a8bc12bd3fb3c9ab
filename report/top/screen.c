// ncurses itself gives the terminal back on Ctrl-Z, and turns a resize into a key.
#include "report/top/screen.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/process/liveness.h"

#include <ctype.h>
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINES_FOR_KEYS = 4 };

static volatile sig_atomic_t ending_signal;

static void record_signal(int number) {
    ending_signal = number;
}

// The handlers of ncurses would exit with 1, which means something else here.
static void catch_endings(void) {
    struct sigaction action = {.sa_handler = record_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool screen_open(void) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) return false;
    progress_forbid();
    setlocale(LC_CTYPE, "C.UTF-8"); // as all our text is
    if (!newterm(NULL, stdout, stdin)) return false;
    if (!tigetstr("cup")) {
        endwin();
        return false;
    }
    catch_endings();
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    curs_set(0);
    return true;
}

static void draw_line(int row, const char *text, attr_t attributes) {
    if (row >= LINES || COLS < 3) return;
    char *fitted = text_fitted(text, (size_t)COLS);
    attr_set(attributes, 0, NULL);
    mvhline(row, 0, ' ' | attributes, COLS);
    mvaddstr(row, 0, fitted);
    free(fitted);
}

static void draw(const struct watch *watch, enum top_order order) {
    char *text = NULL;
    size_t bytes;
    bool has_keys = LINES >= LINES_FOR_KEYS;
    struct page page = {allocated(open_memstream(&text, &bytes)),
                        COLS > LEAST_TOP_COLUMNS ? (size_t)COLS : LEAST_TOP_COLUMNS, 0};
    size_t heading = put_top(&page, watch, order, (size_t)(LINES - has_keys));
    fclose(page.out);
    erase();
    char *rest = text;
    for (size_t row = 0; row < page.lines; row++)
        draw_line((int)row, strsep(&rest, "\n"), row == heading ? A_REVERSE : A_NORMAL);
    if (has_keys)
        draw_line(LINES - 1,
                  watch->model.processes.items->running
                      ? "q quit   sort: l live, a allocation, g growth   ~ may be noise"
                  : is_detached(watch->model.processes.items)
                      ? "q quit   The process was detached. These are its last figures."
                      : "q quit   The process has ended. These are its last figures.",
                  A_BOLD);
    refresh();
    free(text);
}

static bool has_hung_up(void) {
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

// Takes keys until a refresh is due. Returns false to quit.
static bool take_keys(const struct watch *watch, enum top_order *order, uint64_t delay_ns) {
    const struct process *process = watch->model.processes.items;
    for (;;) {
        draw(watch, *order);
        uint64_t waited_ns = running_now_ns(&process->header) - process->seen_ns;
        uint64_t left_ns = waited_ns < delay_ns ? delay_ns - waited_ns : 0;
        timeout(process->running ? (int)((left_ns + MILLISECOND_NS - 1) / MILLISECOND_NS) : -1);
        int key = ending_signal ? ERR : getch();
        if (ending_signal || (key == ERR && has_hung_up())) return false;
        if (key == ERR && process->running) return true;
        if (key == ERR || key >= KEY_MIN) continue;
        if (tolower(key) == 'q') return false;
        if (key == '\f') clearok(stdscr, TRUE);
        for (enum top_order i = 0; i < ORDER_COUNT; i++)
            if (tolower(key) == order_names[i][0]) *order = i;
    }
}

bool screen_run(struct watch *watch, enum top_order order, uint64_t delay_ns, uint32_t refreshes) {
    bool is_read = true;
    while (is_read && take_keys(watch, &order, delay_ns) && (!refreshes || --refreshes))
        is_read = watch_refresh(watch);
    endwin();
    if (ending_signal) raise(ending_signal);
    // The first complaint went with the screen.
    return is_read || complain("the profile can no longer be read. `heapsieve report` says why.");
}
