// With n samples a side, a change has a deviation of sqrt(2 / n): 3.2% for 2,000. To demand that
// its whole interval clear a limit of 10% would miss one regression of 20% in five. So the
// estimate must clear the limit, and the interval need only clear zero. docs/ci.md has the rest.
#include "report/diff/gate.h"

#include "report/analyse/blind_spot.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "sampler/format/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FALSE_ALARM 0.001 // the chance that noise alone fails the gate
#define BUDGET_MARGIN 0.1 // an interval within this share of a budget leaves it to the estimate
#define THIN_REMEDY "Record with a finer --interval, or exact, or do more work."

bool limit_parse(const char *text, bool takes_percent, struct limit *limit) {
    *limit = (struct limit){.text = text};
    uint64_t bytes;
    if (hs_parse_size(text, &bytes)) {
        limit->bytes = (double)bytes;
        return true;
    }
    char *end;
    limit->share = strtod(text, &end) / 100;
    if (takes_percent && end != text && end == text + strspn(text, "0123456789.") &&
        strcmp(end + strspn(end, " "), "%") == 0)
        return true;
    return complain("--fail-above %s is not a size%s. Try %s.", text,
                    takes_percent ? " or a percentage" : "", takes_percent ? "50M or 10%" : "50M");
}

static bool can_see(const struct model *model, enum view view, const char *which) {
    const char *reason = blind_spot(model, view);
    return !reason || complain("cannot judge --fail-above: %s %s.", which, reason);
}

bool gate_is_whole(const struct model *model, const char *which) {
    return can_see(model, VIEW_LIVE, which);
}

static bool has_succeeded(const struct process *process) {
    return process->header.end != HS_END_NONE && !process->header.end_status;
}

// A program that gave up early looks frugal.
static bool has_broken(const struct model models[SIDES]) {
    const struct process *after = first_process(&models[AFTER]);
    return has_succeeded(first_process(&models[BEFORE])) && !has_succeeded(after) &&
           !after->running && !after->caught_running;
}

// The caller frees it.
static char *name_culprit(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->sites.count; i++) {
        const struct branch *site = comparison->sites.items[i];
        if (site->change.is_real && site->change.bytes > 0)
            return text_format("The site that grew most is %s", site->name);
    }
    return text_copy("No one site grew beyond the noise");
}

int gate_change(const struct comparison *comparison, struct limit limit) {
    enum view view = comparison->view;
    if (!can_see(&comparison->models[BEFORE], view, "the profile before") ||
        !can_see(&comparison->models[AFTER], view, "the profile after"))
        return STATUS_BAD_INPUT;
    const struct change *whole = &comparison->whole;
    double allowed = limit.bytes + limit.share * whole->sides[BEFORE].bytes;
    if (whole->bytes > allowed && change_chance(whole) <= FALSE_ALARM) {
        char *culprit = name_culprit(comparison);
        complain("%s bytes grew by %s, above the limit of %s. %s.", view_names[view],
                 say_bytes(whole->bytes).text, limit.text, culprit);
        free(culprit);
        return STATUS_LIMIT_EXCEEDED;
    }
    double most = change_interval(whole).high;
    if (has_broken(comparison->models))
        complain("cannot judge --fail-above: the program succeeded before but not after, so it "
                 "may have left work undone.");
    else if (most > 2 * allowed)
        complain("too few samples to judge --fail-above %s: %s bytes may have grown by up to "
                 "%s. " THIN_REMEDY,
                 limit.text, view_names[view], say_bytes(most).text);
    else
        return STATUS_OK;
    return STATUS_BAD_INPUT;
}

int gate_budget(const struct model *model, enum view view, struct limit limit) {
    double bytes = model->sums.views[view].bytes;
    struct interval range = sums_interval(&model->sums, view);
    if (view == VIEW_TOTAL && !model->is_filtered) {
        struct estimate counted = whole_estimate(model, view);
        bytes = counted.bytes;
        range = (struct interval){bytes, bytes + sqrt(12 * counted.variance)}; // open buffers
    }
    if (bytes > limit.bytes && range.low > (1 - BUDGET_MARGIN) * limit.bytes) {
        complain("%s bytes come to %s, above the limit of %s", view_names[view],
                 say_bytes(bytes).text, limit.text);
        return STATUS_LIMIT_EXCEEDED;
    }
    if (!can_see(model, view, "the profile")) return STATUS_BAD_INPUT;
    if (bytes <= limit.bytes && range.high <= (1 + BUDGET_MARGIN) * limit.bytes) return STATUS_OK;
    complain(
        "too few samples to judge --fail-above %s: %s bytes lie between %s and %s. " THIN_REMEDY,
        limit.text, view_names[view], say_bytes(range.low).text, say_bytes(range.high).text);
    return STATUS_BAD_INPUT;
}
