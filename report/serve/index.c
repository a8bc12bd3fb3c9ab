#include "report/serve/index.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/render/html/page.h"
#include "report/render/markup.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

EMBED(web_service, WEB("service.html"));

enum { MOST_ENDED = 200 };

typedef VECTOR(const struct fleet_process *) row_list;

static void put_query_text(FILE *out, const char *text) {
    for (; *text; text++)
        if (isalnum((unsigned char)*text) || strchr("-._", *text))
            fputc(*text, out);
        else
            fprintf(out, "%%%02X", (unsigned char)*text);
}

static struct phrase say_time(uint64_t unix_ns) {
    struct phrase phrase = {{0}};
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)(unix_ns / SECOND_NS)}, &parts))
        strftime(phrase.text, sizeof phrase.text, "%F %T", &parts);
    return phrase;
}

static const char *ending_of(const struct fleet_process *process) {
    switch (process->end) {
    case HS_END_NONE: return "died abruptly";
    case HS_END_EXEC: return "ran another program";
    case HS_END_DETACHED: return "detached";
    default: return "exited";
    }
}

static void put_pids(FILE *out, const struct fleet_process *process) {
    fprintf(out,
            "<td class=\"left\"><a href=\"report?pid=%" PRIu32 "&amp;started=%" PRIu64 "\">%" PRIu32
            "</a>",
            process->own_pid, process->started_unix_ns,
            process->pid ? process->pid : process->own_pid);
    if (process->pid && process->pid != process->own_pid)
        fprintf(out, " <span class=\"quiet\">(%" PRIu32 " in its container)</span>",
                process->own_pid);
    else if (!process->pid && process->is_running)
        fputs(" <span class=\"quiet\">(as it sees itself)</span>", out);
}

static void put_live(FILE *out, const struct fleet_process *process) {
    double bytes = process->live_bytes;
    struct interval interval =
        interval_of(bytes, process->live_variance, process->max_interval_bytes);
    fprintf(out, "<td>%s<td class=\"left quiet\">%s", say_estimate(bytes, interval).text,
            say_error(bytes, interval).text);
}

static void put_row(FILE *out, const struct fleet_process *process) {
    fputs("<tr>", out);
    put_pids(out, process);
    fprintf(out, "<td class=\"left\">%s", say_time(process->started_unix_ns).text);
    if (process->is_running) {
        put_live(out, process);
    } else {
        fputs("<td class=\"left name clip\">", out);
        put_markup_text(out, process->program);
        fprintf(out, "<td class=\"left\">%s", ending_of(process));
    }
    fprintf(out, "<td>%s<td class=\"left quiet clip\">%s%s\n",
            say_bytes((double)process->allocated_bytes).text,
            process->flags & HS_FLAG_ATTACHED ? "Only since the attach. " : "",
            process->notices ? "Incomplete: see its page." : "");
}

static void put_table(FILE *out, const struct fleet_process *const *rows, size_t count) {
    fprintf(out,
            "<table><tr><th class=\"left\">Pid<th class=\"left\">Started (UTC)%s"
            "<th>Allocated<th>\n",
            rows[0]->is_running ? "<th>Live<th>"
                                : "<th class=\"left\">Program<th class=\"left\">Ending");
    for (size_t i = 0; i < count; i++) put_row(out, rows[i]);
    fputs("</table></section>\n", out);
}

static void put_program(FILE *out, const struct fleet_process *const *rows, size_t count) {
    fputs("<section class=\"panel\"><div class=\"heading\"><h2><a href=\"report?program=", out);
    put_query_text(out, rows[0]->program);
    fputs("\">", out);
    put_markup_text(out, rows[0]->program);
    fprintf(out, "</a></h2><span class=\"quiet\">%zu running</span></div>\n", count);
    put_table(out, rows, count);
}

static void put_ended(FILE *out, const struct fleet_process *const *rows, size_t count) {
    fputs("<section class=\"panel\"><div class=\"heading\"><h2>Ended</h2><span class=\"quiet\">",
          out);
    if (count > MOST_ENDED) fprintf(out, "the %d that started last, of ", MOST_ENDED);
    fprintf(out, "%zu</span></div>\n", count);
    put_table(out, rows, count < MOST_ENDED ? count : MOST_ENDED);
}

// The running come first, by program and oldest first. Then the ended, newest first.
static int compare_rows(const void *left, const void *right) {
    const struct fleet_process *a = *(const struct fleet_process *const *)left;
    const struct fleet_process *b = *(const struct fleet_process *const *)right;
    if (a->is_running != b->is_running) return b->is_running - a->is_running;
    if (!a->is_running) return COMPARE(b->started_unix_ns, a->started_unix_ns);
    int order = strcmp(a->program, b->program);
    return order ? order : COMPARE(a->started_unix_ns, b->started_unix_ns);
}

static void put_notices(FILE *out, const struct fleet *fleet, bool has_running) {
    if (fleet->unreadable_directories)
        fprintf(out, "<p class=\"notice\">Directories that cannot be read: %zu.</p>\n",
                fleet->unreadable_directories);
    if (fleet->unreadable_files)
        fprintf(out,
                "<p class=\"notice\">Files left out as damaged or unreadable: %zu. "
                "<code>heapsieve report DIR</code> names them.</p>\n",
                fleet->unreadable_files);
    if (!has_running)
        fputs("<p class=\"panel\">No profiled process is running. Start one with "
              "<code>heapsieve run -o DIR/ -- PROGRAM</code></p>\n",
              out);
}

static void put_processes(FILE *out, const struct fleet *fleet) {
    row_list rows = {0};
    for (size_t i = 0; i < fleet->processes.count; i++) PUSH(rows, &fleet->processes.items[i]);
    SORT(rows, compare_rows);
    put_notices(out, fleet, rows.count && rows.items[0]->is_running);
    size_t first = 0;
    for (size_t end = 0; first < rows.count && rows.items[first]->is_running; first = end) {
        while (end < rows.count && rows.items[end]->is_running &&
               strcmp(rows.items[end]->program, rows.items[first]->program) == 0)
            end++;
        put_program(out, rows.items + first, end - first);
    }
    if (first < rows.count) put_ended(out, rows.items + first, rows.count - first);
    free((void *)rows.items);
}

static void put_directories(FILE *out, char *const *directories) {
    for (char *const *name = directories; *name; name++) {
        if (name != directories) fputc(' ', out);
        put_markup_text(out, *name);
    }
}

void answer_index(struct service *service, struct exchange *exchange) {
    FILE *out = exchange->out;
    exchange->reply.type = HTML_TEXT;
    for (const char *rest = web_service, *hole; (hole = put_until_hole(out, &rest));) {
        if (starts_with(hole, "{{style}}")) fputs(web_style, out);
        if (starts_with(hole, "{{directories}}")) put_directories(out, service->fleet.directories);
        if (starts_with(hole, "{{processes}}")) put_processes(out, &service->fleet);
    }
}
