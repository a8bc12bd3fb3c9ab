// A thread draws the line, since one call into libdw may take many seconds.
#include "report/base/progress.h"

#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/words.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { TICK_MS = 500, BAR_COLUMNS = 20 };

static enum { IDLE, DRAWING, UNWANTED } state;
static pthread_t painter;
static int end_event;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the two below
static const char *activity;
static char subject[NAME_MAX + 1];

static void draw(unsigned ticks) {
    pthread_mutex_lock(&lock);
    char *text = text_format("heapsieve: %.1f s, %s %s", ticks * TICK_MS / 1e3, activity, subject);
    pthread_mutex_unlock(&lock);
    char *line = text_fitted(text, terminal_columns(stderr) - 1);
    fprintf(stderr, ERASE_LINE "%s", line);
    free(line);
    free(text);
}

static void *paint(void *unused) {
    unsigned ticks = 0;
    while (poll(&(struct pollfd){.fd = end_event, .events = POLLIN}, 1, TICK_MS) == 0)
        draw(++ticks);
    if (ticks) fputs(ERASE_LINE, stderr);
    return unused;
}

// A job in the background keeps quiet.
static bool start_painter(void) {
    if (!takes_escape_codes(stderr) || tcgetpgrp(STDERR_FILENO) != getpgrp()) return false;
    end_event = eventfd(0, EFD_CLOEXEC);
    if (end_event < 0) return false;
    if (pthread_create(&painter, NULL, paint, NULL) == 0) return true;
    close(end_event);
    return false;
}

void progress_show(const char *doing, const char *path) {
    if (state == UNWANTED) return;
    pthread_mutex_lock(&lock);
    activity = doing;
    snprintf(subject, sizeof subject, "%s", file_name(path));
    pthread_mutex_unlock(&lock);
    if (state == IDLE) state = start_painter() ? DRAWING : UNWANTED;
}

void progress_show_wait(const char *doing, uint64_t passed_ns, uint64_t whole_ns) {
    char bar[BAR_COLUMNS + 1] = {0};
    for (size_t i = 0; i < BAR_COLUMNS; i++)
        bar[i] = (double)(i + 1) / BAR_COLUMNS <= (double)passed_ns / (double)whole_ns ? '#' : '.';
    char *text = text_format("[%s] of %s", bar, say_duration(whole_ns).text);
    progress_show(doing, text);
    free(text);
}

void progress_end(void) {
    if (state != DRAWING) return;
    eventfd_write(end_event, 1);
    pthread_join(painter, NULL);
    close(end_event);
    state = IDLE;
}

void progress_forbid(void) {
    progress_end();
    state = UNWANTED;
}
