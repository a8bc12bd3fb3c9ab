#include "report/serve/analysis.h"

#include "report/analyse/rank.h"
#include "report/base/clock.h"
#include "report/serve/child.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROCESSOR_SHARE 0.01
#define MOST_CREDIT_SECONDS 0.5
#define REST_SECONDS 10.0   // between judgements of a process, unless it is young
#define CHANGE_BYTES 0x1p18 // by which a change doubles the claim of a process
#define MOST_HASTE 30.0
#define REFRESH_NS (UINT64_C(20) * SECOND_NS) // a little more than between two scrapes

enum { ROUND_PROCESSES = 256, ROUND_BYTES = 16 << 20 };

static double seconds_since(clockid_t clock, uint64_t then_ns) {
    uint64_t now_ns = clock_now_ns(clock);
    return now_ns > then_ns ? (double)(now_ns - then_ns) / SECOND_NS : 0;
}

static struct dossier *find(const struct analysis *analysis, struct process_key key) {
    uint32_t number;
    return index_find(&analysis->keys, key.words, COUNT_OF(key.words), &number)
               ? &analysis->dossiers.items[number]
               : NULL;
}

const struct dossier *analysis_find(const struct analysis *analysis, struct process_key key) {
    return find(analysis, key);
}

// In place, since the dossiers are most of the server's memory.
static void follow_fleet(struct analysis *analysis, const struct fleet *fleet) {
    if (analysis->listed_ns == fleet->refreshed_ns) return;
    analysis->listed_ns = fleet->refreshed_ns;
    index_free(&analysis->keys);
    analysis->keys = (struct index){0};
    uint32_t number;
    for (size_t i = 0; i < analysis->dossiers.count; i++) {
        struct process_key key = analysis->dossiers.items[i].judgement.key;
        const struct fleet_process *process = fleet_find(fleet, key);
        if (!process || !process->is_running) continue;
        index_add(&analysis->keys, key.words, COUNT_OF(key.words), &number);
        if (number != i) analysis->dossiers.items[number] = analysis->dossiers.items[i];
    }
    analysis->dossiers.count = analysis->keys.count;
    for (size_t i = 0; i < fleet->processes.count; i++) {
        struct process_key key = fleet->processes.items[i].key;
        if (fleet->processes.items[i].is_running &&
            index_add(&analysis->keys, key.words, COUNT_OF(key.words), &number))
            PUSH(analysis->dossiers, (struct dossier){.judgement.key = key,
                                                      .judged_ns = fleet->refreshed_ns,
                                                      .tried_ns = fleet->refreshed_ns});
    }
}

static void charge(struct analysis *analysis, double seconds) {
    analysis->credit_seconds -= seconds;
    analysis->cpu_seconds += seconds;
}

static void earn(struct analysis *analysis) {
    double earned = analysis->credited_ns
                        ? PROCESSOR_SHARE * seconds_since(CLOCK_MONOTONIC, analysis->credited_ns)
                        : MOST_CREDIT_SECONDS;
    analysis->credit_seconds = fmin(analysis->credit_seconds + earned, MOST_CREDIT_SECONDS);
    analysis->credited_ns = clock_now_ns(CLOCK_MONOTONIC);
}

static void take_results(struct analysis *analysis) {
    struct judgement judgement;
    for (off_t at = 0;
         pread(analysis->results, &judgement, sizeof judgement, at) == sizeof judgement;
         at += (off_t)sizeof judgement) {
        struct dossier *dossier = find(analysis, judgement.key);
        if (!dossier) continue;
        dossier->judgement = judgement;
        dossier->judged_ns = dossier->tried_ns;
        dossier->is_in_round = dossier->has_failed = dossier->goes_alone = false;
    }
}

// An old verdict must not stand for a process that can no longer be judged.
static void end_round(struct analysis *analysis, bool has_died) {
    analysis->child = 0;
    analysis->failed_rounds += has_died;
    for (size_t i = 0; i < analysis->dossiers.count; i++) {
        struct dossier *dossier = &analysis->dossiers.items[i];
        if (!dossier->is_in_round) continue;
        dossier->judgement =
            (struct judgement){.key = dossier->judgement.key, .standing = STANDING_UNKNOWN};
        dossier->is_in_round = false;
        dossier->has_failed = true;
        dossier->goes_alone = has_died;
    }
}

static void collect(struct analysis *analysis) {
    int status = -1;
    struct rusage usage = {0};
    if (!analysis->child || wait4(analysis->child, &status, WNOHANG, &usage) == 0) return;
    charge(analysis, (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                         (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    take_results(analysis);
    close(analysis->results);
    end_round(analysis, status != 0);
}

// Zero if it is not due. One that is under a second old is too short to judge, but has sites.
static double claim_of(const struct dossier *dossier, const struct fleet_process *process) {
    double waited = seconds_since(CLOCK_MONOTONIC, dossier->tried_ns);
    double age = seconds_since(CLOCK_REALTIME, process->started_unix_ns);
    bool is_new = dossier->judgement.standing == STANDING_PENDING;
    if (!is_new && waited < fmin(REST_SECONDS, age / 3)) return 0;
    double change = fmax(fabs(process->live_bytes - dossier->live_bytes),
                         fabs((double)process->resident_bytes - (double)dossier->resident_bytes));
    return (waited + 1) * fmin(1 + change / CHANGE_BYTES, MOST_HASTE);
}

// Of the fleet's processes.
static ranking rank_claims(const struct analysis *analysis, const struct fleet *fleet) {
    ranking order = {0};
    for (uint32_t i = 0; i < fleet->processes.count; i++) {
        const struct fleet_process *process = &fleet->processes.items[i];
        double claim = process->is_running ? claim_of(find(analysis, process->key), process) : 0;
        if (claim > 0) PUSH(order, (struct ranked){.index = i, .weight = claim});
    }
    ranking_sort(&order);
    return order;
}

// The first in the order, and with it others of its program, since their names are looked up once.
static void choose_round(struct analysis *analysis, const struct fleet *fleet, ranking order,
                         struct targets *targets) {
    uint32_t account = fleet->processes.items[order.items[0].index].account;
    uint64_t bytes = 0, now_ns = clock_now_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < order.count && targets->paths.count < ROUND_PROCESSES; i++) {
        const struct fleet_process *process = &fleet->processes.items[order.items[i].index];
        struct dossier *dossier = find(analysis, process->key);
        if (i && (process->account != account || dossier->goes_alone ||
                  bytes + process->profile_bytes > ROUND_BYTES))
            continue;
        bytes += process->profile_bytes;
        fleet_add_target(process, targets);
        dossier->is_in_round = true;
        dossier->tried_ns = now_ns;
        dossier->live_bytes = process->live_bytes;
        dossier->resident_bytes = process->resident_bytes;
        if (dossier->goes_alone) break;
    }
}

static void start_round(struct analysis *analysis, const struct targets *targets,
                        directory_list symbols) {
    analysis->results = memfd_create("judgements", MFD_CLOEXEC);
    analysis->child = analysis->results < 0 ? -1 : fork_bounded();
    if (analysis->child == 0) _exit(!write_judgements(targets, symbols, analysis->results));
    if (analysis->child > 0) return;
    if (analysis->results >= 0) close(analysis->results);
    end_round(analysis, true);
}

static void consider_round(struct analysis *analysis, struct fleet *fleet, directory_list symbols) {
    if (!fleet->refreshed_ns || clock_now_ns(CLOCK_MONOTONIC) - fleet->refreshed_ns > REFRESH_NS)
        fleet_refresh(fleet);
    follow_fleet(analysis, fleet);
    ranking order = rank_claims(analysis, fleet);
    if (order.count) {
        struct targets targets = {0};
        choose_round(analysis, fleet, order, &targets);
        start_round(analysis, &targets, symbols);
        targets_free(&targets);
    }
    free(order.items);
}

void analysis_tick(struct analysis *analysis, struct fleet *fleet, directory_list symbols) {
    earn(analysis);
    follow_fleet(analysis, fleet);
    collect(analysis);
    if (analysis->child || analysis->credit_seconds <= 0) return;
    uint64_t began_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
    consider_round(analysis, fleet, symbols);
    charge(analysis, seconds_since(CLOCK_THREAD_CPUTIME_ID, began_ns));
}

void analysis_free(struct analysis *analysis) {
    if (analysis->child) {
        kill(analysis->child, SIGKILL);
        waitpid(analysis->child, NULL, 0);
        close(analysis->results);
    }
    free(analysis->dossiers.items);
    index_free(&analysis->keys);
}
