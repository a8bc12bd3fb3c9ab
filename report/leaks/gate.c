#include "report/leaks/gate.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/leaks/overlap.h"
#include "sampler/format/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MARGIN 0.1 // an interval within this share of the limit leaves it to the estimate
#define CANNOT "cannot judge --fail-above %s: "

static double unit_seconds(const char *unit) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1},       {"sec", 1},  {"second", 1},  {"m", 60},    {"min", 60},
                 {"minute", 60}, {"h", 3600}, {"hour", 3600}, {"d", 86400}, {"day", 86400}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0) return units[i].seconds;
    return 0;
}

bool leak_limit_parse(const char *text, struct leak_limit *limit) {
    char *unit = text_copy(text), *size = strsep(&unit, "/");
    uint64_t bytes = 0;
    double seconds = unit ? unit_seconds(unit) : 0;
    bool is_sound = hs_parse_size(size, &bytes) && (!unit || seconds > 0);
    *limit = (struct leak_limit){text, (double)bytes, seconds};
    free(size);
    return is_sound ||
           complain("--fail-above %s is neither a size nor a rate. Try 10M, or 1M/h.", text);
}

// The suspects' sum, in bytes or in bytes for each period of the limit.
struct total {
    double sure_bytes;  // the estimate for those with a firm verdict
    double least_bytes; // of that, what is too much to be the luck of a few samples
    double most_bytes;  // the upper bound for all
};

static struct total total_rate(const struct leaks *leaks, double seconds) {
    const struct model *model = leaks->model;
    double *rates = zeroed(model->processes.count, sizeof *rates);
    double *squares = zeroed(model->processes.count, sizeof *squares);
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct suspect *suspect = &leaks->suspects.items[i];
        const struct growth *growth = &suspect->growth;
        double life_ns = fmax((double)model->processes.items[suspect->process].seen_ns, 1);
        // With no history, all that it holds may have come in the latest quarter of the run.
        rates[suspect->process] += growth->verdict == VERDICT_UNKNOWN
                                       ? suspect->most_bytes * 4e9 / life_ns
                                       : growth->bytes_per_second;
        squares[suspect->process] += pow(growth->rate.high - growth->bytes_per_second, 2);
    }
    for (size_t i = 0; i < leaks->accounts.count; i++) {
        const struct account *account = &leaks->accounts.items[i];
        rates[account->process] += account->steps.most_bytes_per_second;
    }
    double sure = growing_bytes_per_second(leaks) * seconds;
    double most = highest_joint_rate(model, rates) + sqrt(highest_joint_rate(model, squares));
    free(rates);
    free(squares);
    return (struct total){sure, sure, most * seconds};
}

// What a process had not freed when it exited is sure to be unfreed, whatever its verdict. But it
// may have freed any amount through a pointer that it had copied before an attach.
static bool has_final_figures(const struct process *process) {
    return has_exited(process) && !(is_attached(process) && process->header.missed_frees);
}

static struct total total_size(const struct leaks *leaks) {
    struct total total = {0};
    struct sums all = {0}, unfreed = {0};
    double growing_bytes = 0, gone_bytes = 0;
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct suspect *suspect = &leaks->suspects.items[i];
        sums_add(&all, &suspect->sums);
        gone_bytes += fmax(suspect->most_bytes - suspect->sums.views[VIEW_LIVE].bytes, 0);
        if (suspect->growth.verdict == VERDICT_GROWING)
            growing_bytes += suspect->most_bytes;
        else if (suspect->stacks.count &&
                 has_final_figures(&leaks->model->processes.items[suspect->process]))
            sums_add(&unfreed, &suspect->sums);
    }
    double low = sums_interval(&unfreed, VIEW_LIVE).low;
    total.sure_bytes = growing_bytes + unfreed.views[VIEW_LIVE].bytes;
    total.least_bytes = growing_bytes + (low > unfreed.max_interval_bytes ? low : 0);
    total.most_bytes = gone_bytes + sums_interval(&all, VIEW_LIVE).high;
    for (size_t i = 0; i < leaks->accounts.count; i++)
        total.most_bytes += leaks->accounts.items[i].steps.bytes;
    return total;
}

// Complains if the limit says nothing about some process, and returns whether it does.
static bool covers_processes(const struct leaks *leaks, struct leak_limit limit) {
    bool covers_any = leaks->accounts.count > 0;
    const struct process *uncovered = NULL;
    for (size_t i = 0; i < leaks->model->processes.count; i++) {
        const struct process *process = &leaks->model->processes.items[i];
        struct run run = run_of(process);
        bool counts_unfreed = run.has_exited && limit.seconds == 0;
        covers_any |= counts_unfreed;
        // One sample would pass the limit, so a run with none would pass by luck alone.
        if (counts_unfreed && limit.bytes < process->sums.max_interval_bytes)
            return complain(
                CANNOT "one sample stands for up to %s, so less than that may be "
                       "unfreed and not be seen. Record with --interval exact, or raise the limit.",
                limit.text, say_bytes(process->sums.max_interval_bytes).text);
        // A short run that has ended, waits or is small does not keep the others from passing.
        if (run.is_too_short && (process->header.end == HS_END_NONE || is_detached(process)) &&
            run.idle_seconds == 0 &&
            process->sums.views[VIEW_LIVE].bytes > fmax(limit.bytes, leaks->least_bytes))
            uncovered = process;
    }
    if (covers_any && !uncovered) return true;
    return complain(CANNOT "the run of pid %" PRIu32
                           " is too short. Keep it under load for some seconds.",
                    limit.text, process_pid(uncovered ? uncovered : first_process(leaks->model)));
}

int gate_leaks(const struct leaks *leaks, struct leak_limit limit) {
    struct total total = limit.seconds > 0 ? total_rate(leaks, limit.seconds) : total_size(leaks);
    const char *period = limit.seconds > 0 ? strchr(limit.text, '/') : "";
    if (total.sure_bytes > limit.bytes && total.least_bytes > (1 - MARGIN) * limit.bytes) {
        complain("leaks come to %s%s, above the limit of %s", say_bytes(total.sure_bytes).text,
                 period, limit.text);
        return STATUS_LIMIT_EXCEEDED;
    }
    const char *reason = leaks->blind_spot;
    if (reason) complain(CANNOT "the profile %s.", limit.text, reason);
    if (reason || !covers_processes(leaks, limit)) return STATUS_BAD_INPUT;
    if (total.sure_bytes <= limit.bytes && total.most_bytes <= (1 + MARGIN) * limit.bytes)
        return STATUS_OK;
    complain(CANNOT "the suspects may come to %s%s. Let it run longer under load, or record with a "
                    "finer --interval.",
             limit.text, say_bytes(total.most_bytes).text, period);
    return STATUS_BAD_INPUT;
}
