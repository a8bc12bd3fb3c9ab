#include "report/serve/metrics.h"

#include "report/analyse/blind_spot.h"
#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/process/proc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TOP_SITES = 10,
    INCOMPLETE_NOTICES = HS_NOTICE_SIZE_LIMIT | HS_NOTICE_CANNOT_GROW | HS_NOTICE_NO_DETAILS |
                         HS_NOTICE_STOPPED | HS_NOTICE_LEFT_FILE,
};

enum figure {
    PROCESSES,
    LIVE,
    ALLOCATED,
    RESIDENT,
    GROWTH,
    OUTSIDE_GROWTH,
    UNSURE_GROWTH,
    BLIND,
    INCOMPLETE,
    UNREADABLE,
    ANALYSIS_AGE,
    FIGURE_COUNT
};

enum site_list { LIVE_SITES, GROWING_SITES, SITE_LIST_COUNT };

struct family {
    const char *name; // one that ends in _total is a counter
    const char *help;
};

static const struct family figure_families[FIGURE_COUNT] = {
    [PROCESSES] = {"processes", "Running processes that have a profile."},
    [LIVE] = {"live_bytes", "Estimated heap bytes that the running processes hold."},
    [ALLOCATED] = {"allocated_bytes_total", "Bytes allocated, by ended processes too."},
    [RESIDENT] = {"resident_bytes", "Sum of the resident sizes of the running processes."},
    [GROWTH] = {"growth_bytes_per_second",
                "Rate of what is sure to keep growing. NaN if no process could be judged."},
    [OUTSIDE_GROWTH] = {"outside_growth_bytes_per_second",
                        "The part of the sure growth that is outside the live heap."},
    [UNSURE_GROWTH] = {"unsure_growth_bytes_per_second", "Rate of what may keep growing."},
    [BLIND] = {"blind_processes", "Running processes whose profiles miss allocations."},
    [INCOMPLETE] = {"incomplete_processes",
                    "Running processes whose profiles ran out of room or were stopped."},
    [UNREADABLE] = {"unreadable_processes", "Running processes whose latest analysis failed."},
    [ANALYSIS_AGE] = {"analysis_age_seconds",
                      "Longest that a running process has gone without an analysis."},
};

static const struct family site_families[SITE_LIST_COUNT] = {
    [LIVE_SITES] = {"site_live_bytes", "Live bytes of the largest lines, as last analysed."},
    [GROWING_SITES] = {"site_growth_bytes_per_second", "Rates of the lines that are sure to grow."},
};

static const char *const standings[STANDING_COUNT] = {[STANDING_PENDING] = "pending",
                                                      [STANDING_GROWING] = "growing",
                                                      [STANDING_UNSURE] = "unsure",
                                                      [STANDING_UNKNOWN] = "unknown",
                                                      [STANDING_STEADY] = "steady"};

struct site_sum {
    const struct site_name *name;
    double value;
};
typedef VECTOR(struct site_sum) site_sums;

struct summary {
    const char *program;
    double figures[FIGURE_COUNT];
    double standings[STANDING_COUNT];
    site_sums sites[SITE_LIST_COUNT];
};

static void add_sites(site_sums *sums, const struct site_figure *sites, size_t count) {
    for (size_t i = 0; i < count && sites[i].value > 0; i++)
        PUSH(*sums, (struct site_sum){&sites[i].name, sites[i].value});
}

// The library reads the resident size only when the process allocates.
static uint64_t resident_bytes(const struct fleet_process *process) {
    uint64_t bytes = process->pid ? proc_status_number(process->pid, "VmRSS:") : 0;
    return bytes ? bytes : process->resident_bytes;
}

static void add_process(struct summary *summary, const struct fleet_process *process,
                        const struct dossier *dossier) {
    const struct judgement *judgement = &dossier->judgement;
    double *figures = summary->figures;
    figures[PROCESSES]++;
    figures[LIVE] += process->live_bytes;
    figures[RESIDENT] += (double)resident_bytes(process);
    figures[GROWTH] += judgement->bytes_per_second;
    figures[OUTSIDE_GROWTH] += judgement->outside_bytes_per_second;
    figures[UNSURE_GROWTH] += judgement->unsure_bytes_per_second;
    figures[BLIND] += judgement->is_blind || notices_miss_allocations(process->notices);
    figures[INCOMPLETE] += (process->notices & INCOMPLETE_NOTICES) != 0;
    figures[UNREADABLE] += dossier->has_failed;
    double age_ns = (double)(clock_now_ns(CLOCK_MONOTONIC) - dossier->judged_ns);
    figures[ANALYSIS_AGE] = fmax(figures[ANALYSIS_AGE], age_ns / SECOND_NS);
    summary->standings[judgement->standing]++;
    add_sites(&summary->sites[LIVE_SITES], judgement->live, JUDGED_SITES);
    add_sites(&summary->sites[GROWING_SITES], judgement->growing, JUDGED_SUSPECTS);
}

static int compare_names(const void *left, const void *right) {
    const struct site_sum *a = left, *b = right;
    return memcmp(a->name, b->name, sizeof *a->name);
}

static int compare_values(const void *left, const void *right) {
    const struct site_sum *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : compare_names(a, b);
}

// Prometheus refuses two series with the same labels, so it is the names that are merged.
static void keep_top_sites(site_sums *sums) {
    SORT(*sums, compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < sums->count; i++)
        if (kept && compare_names(&sums->items[kept - 1], &sums->items[i]) == 0)
            sums->items[kept - 1].value += sums->items[i].value;
        else
            sums->items[kept++] = sums->items[i];
    sums->count = kept;
    SORT(*sums, compare_values);
    if (kept > TOP_SITES) sums->count = TOP_SITES;
}

static void finish_summary(struct summary *summary, const struct fleet_program *program) {
    summary->program = program->name;
    double *figures = summary->figures;
    figures[ALLOCATED] = (double)program->allocated_bytes;
    double unjudged = summary->standings[STANDING_PENDING] + summary->standings[STANDING_UNKNOWN];
    if (unjudged > 0 && unjudged == figures[PROCESSES])
        figures[GROWTH] = figures[OUTSIDE_GROWTH] = figures[UNSURE_GROWTH] = NAN;
    for (int i = 0; i < SITE_LIST_COUNT; i++) keep_top_sites(&summary->sites[i]);
}

// One for each of the fleet's programs.
static struct summary *summarise(const struct fleet *fleet, const struct analysis *analysis) {
    struct summary *summaries = zeroed(fleet->programs.count, sizeof *summaries);
    for (size_t i = 0; i < fleet->processes.count; i++) {
        const struct fleet_process *process = &fleet->processes.items[i];
        if (process->is_running)
            add_process(&summaries[process->account], process,
                        analysis_find(analysis, process->key));
    }
    for (size_t i = 0; i < fleet->programs.count; i++)
        finish_summary(&summaries[i], &fleet->programs.items[i]);
    return summaries;
}

static void put_family(FILE *out, struct family family) {
    fprintf(out, "# HELP heapsieve_%s %s\n# TYPE heapsieve_%s %s\n", family.name, family.help,
            family.name, ends_with(family.name, "_total") ? "counter" : "gauge");
}

// `labels` has names and printable values by turns, and ends with NULL.
static void put_series(FILE *out, struct family family, const char *const *labels, double value) {
    fprintf(out, "heapsieve_%s", family.name);
    for (size_t i = 0; labels[i]; i += 2) {
        fprintf(out, "%c%s=\"", i ? ',' : '{', labels[i]);
        for (const char *c = labels[i + 1]; *c; c++) {
            if (*c == '"' || *c == '\\') putc('\\', out);
            putc(*c, out);
        }
        fputs(labels[i + 2] ? "\"" : "\"}", out);
    }
    if (isnan(value))
        fputs(" NaN\n", out);
    else
        fprintf(out, " %.*f\n", strstr(family.name, "_seconds") ? 3 : 0, value);
}

#define PUT_SERIES(out, family, value, ...) \
    put_series(out, family, (const char *const[]){__VA_ARGS__, NULL}, value)

static void put_figures(FILE *out, const struct summary *summaries, size_t count) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        put_family(out, figure_families[figure]);
        for (size_t i = 0; i < count; i++)
            PUT_SERIES(out, figure_families[figure], summaries[i].figures[figure], "program",
                       summaries[i].program);
    }
    struct family verdicts = {"verdict_processes", "Running processes, by the verdict on growth."};
    put_family(out, verdicts);
    for (size_t i = 0; i < count; i++)
        for (int standing = 0; standing < STANDING_COUNT; standing++)
            PUT_SERIES(out, verdicts, summaries[i].standings[standing], "program",
                       summaries[i].program, "verdict", standings[standing]);
}

static void put_sites(FILE *out, const struct summary *summaries, size_t count,
                      enum site_list list) {
    put_family(out, site_families[list]);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < summaries[i].sites[list].count; j++) {
            struct site_sum site = summaries[i].sites[list].items[j];
            PUT_SERIES(out, site_families[list], site.value, "program", summaries[i].program,
                       "function", site.name->function, "location", site.name->location, "language",
                       site.name->is_python ? "python" : "native");
        }
}

static void put_single(FILE *out, const char *name, const char *help, double value) {
    put_family(out, (struct family){name, help});
    PUT_SERIES(out, ((struct family){name, help}), value, NULL);
}

static void write_metrics(const struct fleet *fleet, const struct analysis *analysis, FILE *out) {
    size_t count = fleet->programs.count;
    struct summary *summaries = summarise(fleet, analysis);
    put_figures(out, summaries, count);
    for (enum site_list list = 0; list < SITE_LIST_COUNT; list++) {
        put_sites(out, summaries, count, list);
        for (size_t i = 0; i < count; i++) free(summaries[i].sites[list].items);
    }
    free(summaries);
    put_single(out, "unreadable_files", "Profiles that cannot be opened or have a bad header.",
               (double)fleet->unreadable_files);
    put_single(out, "unreadable_directories", "Watched directories that cannot be listed.",
               (double)fleet->unreadable_directories);
    put_single(out, "analysis_failures_total", "Analyses that crashed or ran out of time or room.",
               (double)analysis->failed_rounds);
    put_single(out, "analysis_cpu_seconds_total", "Processor time spent on analyses.",
               analysis->cpu_seconds);
}

void answer_metrics(struct service *service, struct exchange *exchange) {
    fleet_refresh(&service->fleet);
    analysis_tick(&service->analysis, &service->fleet, service->symbols);
    exchange->reply.type = "text/plain; version=0.0.4; charset=utf-8";
    write_metrics(&service->fleet, &service->analysis, exchange->out);
}
