// A budget is held against the whole 95% interval. A change cannot be: with n samples a side it has
// a deviation of sqrt(2 / n), or 3.2% for 2,000. Its interval would then straddle a limit of 10%
// for one regression of 20% in five, and for one pair of identical runs in nine. So a change fails
// if its estimate is above the limit and beyond the noise. One that is within both may pass with an
// interval up to twice the limit, and says so. docs/ci.md has the rest.
#include "report/diff/gate.h"

#include "report/analyse/blind_spot.h"
#include "report/analyse/uncounted.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "sampler/format/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FALSE_ALARM 0.001 // the chance that noise alone fails the gate
#define FALSE_DOUBT 0.025 // the chance that noise alone looks like more overlap
#define ROUNDING 1e-4     // 4.1 * 1e6 is just under 4,100,000
#define THIN_REMEDY "Record with a finer --interval, or exact, or do more work."

// Reads a decimal number that has this suffix.
static bool read_number(const char *text, const char *suffix, double unit, double *number) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") ||
        strcasecmp(end + strspn(end, " "), suffix) != 0)
        return false;
    *number = value * unit;
    return true;
}

static bool read_share(const char *text, struct limit *limit) {
    if (!read_number(text, "%", 1, &limit->share)) return false;
    limit->share /= 100;
    return true;
}

static bool count_limit_parse(const char *text, bool takes_percent, struct limit *limit) {
    static const char *const suffixes[] = {"", "k", "M", "G"};
    *limit = (struct limit){.text = text};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (!read_number(text, suffixes[i], pow(1000, (double)i), &limit->bytes)) continue;
        limit->bytes = floor(limit->bytes + ROUNDING);
        return true;
    }
    if (takes_percent && read_share(text, limit)) return true;
    return complain(
        "--fail-above %s is not a number of allocations%s, which --measure count needs. Try %s.",
        text, takes_percent ? " or a percentage" : "",
        takes_percent ? "5000, 2M or 10%" : "5000 or 2M");
}

bool limit_parse_in(enum measure measure, bool takes_percent, struct limit *limit) {
    return !limit->text || (measure == MEASURE_COUNT ? count_limit_parse : limit_parse)(
                               limit->text, takes_percent, limit);
}

bool limit_parse(const char *text, bool takes_percent, struct limit *limit) {
    *limit = (struct limit){.text = text};
    uint64_t bytes;
    if (hs_parse_size(text, &bytes)) {
        limit->bytes = (double)bytes;
        return true;
    }
    if (takes_percent && read_share(text, limit)) return true;
    return complain("--fail-above %s is not a size%s. Try %s.", text,
                    takes_percent ? " or a percentage" : "", takes_percent ? "50M or 10%" : "50M");
}

// As in "peak bytes" or "total allocations".
static struct phrase say_subject(const struct model *model, enum view view) {
    return say("%s %s", view_names[view], measure_noun(model->measure, view));
}

// A count has all its digits, since a limit on an exact one may be passed by a single block.
static struct phrase say_gated(const struct model *model, double value) {
    return model->measure == MEASURE_COUNT ? say("%.0f", value) : say_bytes(value);
}

static bool can_see(const struct model *model, enum view view, const char *which) {
    const char *reason = blind_spot(model, view);
    return !reason || complain("cannot judge --fail-above: %s %s.", which, reason);
}

// Blocks from before an attach are no part of what was allocated since.
static bool lacks_older_blocks(const struct model *model, enum view view) {
    for (size_t i = 0; view != VIEW_TOTAL && view != VIEW_TEMPORARY && i < model->processes.count;
         i++)
        if (is_attached(&model->processes.items[i])) return true;
    return false;
}

// Two copies of one profile lack the same blocks.
static bool has_unequal_starts(const struct model models[SIDES], enum view view) {
    return lacks_older_blocks(&models[AFTER], view) &&
           first_process(&models[BEFORE])->header.started_unix_ns !=
               first_process(&models[AFTER])->header.started_unix_ns;
}

// Recorded mappings count as seen, but a gate on the heap does not hold them to anything.
static int pass(const struct model *model, enum view view) {
    const struct footprint *footprint = &largest_process(model)->footprint;
    if (!is_mapped_view(view) && footprint->outside_bytes > footprint->bytes / 2)
        complain("the heap is within the limit, but %s of resident memory is outside it. To limit "
                 "that, add a gate with --view mapped_peak.",
                 say_bytes(footprint->outside_bytes).text);
    return STATUS_OK;
}

// Why the runs may make growth look smaller than it is, or NULL.
static const char *unfair_runs(const struct runs runs[SIDES]) {
    if (runs[BEFORE].has_succeeded && runs[AFTER].has_failed)
        return "the program succeeded before but not after, so it may have left work undone";
    if (runs[BEFORE].mixes_builds || runs[AFTER].mixes_builds)
        return "one side mixes runs of different builds. Delete the old profiles";
    if (runs[BEFORE].commands > runs[AFTER].commands)
        return "more commands ran before than after, and their sum would hide growth. Delete the "
               "old profiles";
    return NULL;
}

// A sum of peaks stays the same when processes that took turns come to run together.
static bool may_overlap_more(const struct change *overlap, struct limit limit) {
    return overlap->value > limit.bytes + limit.share * overlap->sides[BEFORE].value &&
           change_chance(overlap) <= FALSE_DOUBT;
}

// The caller frees it.
static char *name_largest_gain(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->sites.count; i++) {
        const struct branch *site = comparison->sites.items[i];
        if (site->change.is_real && site->change.value > 0)
            return text_format("The site that grew most is %s", site->name);
    }
    return text_copy("No one site grew beyond the noise");
}

// For a change that is not clearly above the limit.
static int judge_interval(const struct comparison *comparison, struct limit limit, double allowed) {
    const struct change *whole = &comparison->whole;
    const struct model *model = &comparison->models[AFTER];
    struct phrase subject = say_subject(model, comparison->view);
    double most = change_interval(whole).high;
    if (most <= allowed) return pass(model, comparison->view);
    bool has_grown = whole->value > allowed || (whole->is_real && whole->value > 0);
    // A count gets no such benefit of the doubt: much of its growth may be in a few samples.
    if (!has_grown && most <= 2 * allowed && comparison->measure == MEASURE_BYTES) {
        complain("%s show no growth, but the noise could hide up to %s, which is above the "
                 "limit of %s. More samples or more runs would tell.",
                 subject.text, say_gated(model, most).text, limit.text);
        return pass(model, comparison->view);
    }
    bool is_spread = change_spread(whole) > whole->deviation / M_SQRT2;
    complain("%s to judge --fail-above %s: %s may have grown by up to %s. %s",
             is_spread ? "the runs differ too much" : "too few samples", limit.text, subject.text,
             say_gated(model, most).text,
             is_spread ? "Record more runs on each side." : THIN_REMEDY);
    return STATUS_BAD_INPUT;
}

int gate_change(const struct comparison *comparison, struct limit limit) {
    enum view view = comparison->view;
    if (!can_see(&comparison->models[BEFORE], view, "the profile before") ||
        !can_see(&comparison->models[AFTER], view, "the profile after"))
        return STATUS_BAD_INPUT;
    const struct change *whole = &comparison->whole;
    double allowed = limit.bytes + limit.share * whole->sides[BEFORE].value;
    if (whole->value > allowed && change_chance(whole) <= FALSE_ALARM) {
        char *gain = name_largest_gain(comparison);
        complain("%s grew by %s, above the limit of %s. %s.",
                 say_subject(comparison->models, view).text,
                 say_gated(comparison->models, whole->value).text, limit.text, gain);
        free(gain);
        return STATUS_LIMIT_EXCEEDED;
    }
    const char *unfairness = unfair_runs(comparison->runs);
    const struct change *overlap = &comparison->overlap;
    if (unfairness)
        complain("cannot judge --fail-above: %s.", unfairness);
    else if (has_unequal_starts(comparison->models, view))
        complain("cannot judge --fail-above: the profile after lacks the blocks from before its "
                 "attach. Compare two snapshots of one attach, or use --view total.");
    else if (comparison->new_failure)
        complain("cannot judge --fail-above: work may have been left undone, since %s.",
                 comparison->new_failure);
    else if (may_overlap_more(overlap, limit))
        complain("cannot judge --fail-above %s: the processes that were alive at one time held up "
                 "to %s before, and up to %s after, so their joint peak may have passed the limit.",
                 limit.text, say_compared(comparison, overlap->sides[BEFORE].value).text,
                 say_compared(comparison, overlap->sides[AFTER].value).text);
    else
        return judge_interval(comparison, limit, allowed);
    return STATUS_BAD_INPUT;
}

static void complain_of_excess(const struct model *model, enum view view, double value,
                               struct limit limit) {
    struct runs runs = runs_of(model);
    complain("%s come to %s%s, above the limit of %s", say_subject(model, view).text,
             say_gated(model, value).text,
             has_repeats(&runs) ? say(" as the sum of %zu runs", runs.count).text : "", limit.text);
    runs_free(&runs);
}

// The stacks that a filter keeps may hold tiny blocks that no sample hit, as a whole process may.
static struct interval budget_range(const struct model *model, enum view view) {
    struct interval range = quantity_of(model, &model->sums, view).interval;
    struct sums whole = model->sums;
    whole.is_whole = true;
    range.high = fmax(range.high, quantity_of(model, &whole, view).interval.high);
    return range;
}

int gate_budget(const struct model *model, enum view view, struct limit limit) {
    double value = weight_of(model, &model->sums, view);
    struct interval range = budget_range(model, view);
    bool is_counted = view == VIEW_TOTAL && model->measure == MEASURE_BYTES && !model->is_filtered;
    if (is_counted) {
        value = (double)model->allocated_bytes;
        range = (struct interval){
            value, value + uncounted_bytes(model->processes.items, model->processes.count)};
    }
    if (range.low > limit.bytes) {
        complain_of_excess(model, view, value, limit);
        return STATUS_LIMIT_EXCEEDED;
    }
    if (!can_see(model, view, "the profile")) return STATUS_BAD_INPUT;
    double undecided = weight_of(model, &model->undecided, view);
    if (lacks_older_blocks(model, view))
        complain("cannot judge --fail-above %s: the profile lacks the blocks from before the "
                 "attach. Use --view total or `heapsieve leaks`, or record with `heapsieve run`.",
                 limit.text);
    else if (range.high > limit.bytes && is_counted)
        complain("cannot judge --fail-above %s: total bytes lie between %s and %s, since a process "
                 "that is running or was killed has not counted its threads' latest blocks. Let it "
                 "exit, or record with a finer --interval, or exact.",
                 limit.text, say_bytes(range.low).text, say_bytes(range.high).text);
    else if (range.high > limit.bytes)
        complain("too few samples to judge --fail-above %s: %s lie between %s and "
                 "%s. " THIN_REMEDY,
                 limit.text, say_subject(model, view).text, say_gated(model, range.low).text,
                 say_gated(model, range.high).text);
    else if (range.high + undecided > limit.bytes)
        complain("cannot judge --fail-above %s: another %s is in stacks that were cut short, and "
                 "may belong to --focus. The notices give the remedy.",
                 limit.text, say_gated(model, undecided).text);
    else
        return pass(model, view);
    return STATUS_BAD_INPUT;
}
