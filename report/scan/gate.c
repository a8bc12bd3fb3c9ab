#include "report/scan/gate.h"

#include "report/base/error.h"
#include "report/base/words.h"
#include "sampler/format/options.h"

#include <math.h>

bool scan_limit_parse(const char *text, struct scan_limit *limit) {
    limit->text = text;
    return hs_parse_size(text, &limit->bytes) ||
           complain("--fail-above %s is not a size. Try 0, or 10M.", text);
}

// What a process has surely lost. Only samples have stacks, so where the rest are unseen or may be
// suppressed, it is what the samples bear out.
static double least_lost_bytes(const struct findings *findings, bool has_suppressions) {
    if (findings->may_invent_leaks) return 0;
    double lost_bytes = (double)findings_lost(findings).bytes;
    if (findings->has_every_block && !has_suppressions) return lost_bytes;
    double seen_bytes = 0, bytes = 0, variance = 0;
    for (size_t i = 0; i < findings->sites.count; i++) {
        const struct found_site *site = &findings->sites.items[i];
        seen_bytes += (double)site->seen_lost_bytes;
        bytes += site->states[LOST_DIRECTLY].bytes + site->states[LOST_INDIRECTLY].bytes;
        variance += site->states[LOST_DIRECTLY].variance + site->states[LOST_INDIRECTLY].variance;
    }
    double low_bytes =
        variance > 0 ? interval_of(bytes, variance, variance / fmax(bytes, 1)).low : 0;
    return fmin(fmax(seen_bytes, low_bytes), lost_bytes);
}

// Even a block of no bytes is over a limit of zero.
static bool has_surely_lost(const struct findings *findings, bool has_suppressions) {
    if (findings->may_invent_leaks || !findings_lost(findings).count) return false;
    if (findings->has_every_block && !has_suppressions) return true;
    for (size_t i = 0; i < findings->sites.count; i++) {
        const struct hs_tally *states = findings->sites.items[i].states;
        if (states[LOST_DIRECTLY].count + states[LOST_INDIRECTLY].count > 0) return true;
    }
    return false;
}

static const char *why_unsure(const struct findings *findings) {
    if (!findings->has_every_block)
        return "only sampled blocks could be checked under this allocator. Run with --interval "
               "exact";
    if (findings->may_invent_leaks)
        return "some memory could not be read at the scan's moment; see the notes";
    return findings->may_miss_leaks ? "a leak may be hidden; see the notes" : NULL;
}

int gate_scan(const struct scan_summary *summary, struct scan_limit limit, bool has_suppressions) {
    if (!limit.text) return STATUS_OK;
    has_suppressions |= summary->states[SUPPRESSED].count > 0;
    const char *doubt = summary->is_partial ? "a process was not scanned" : NULL;
    double least_bytes = 0;
    bool has_lost = false;
    for (size_t i = 0; i < summary->processes.count; i++) {
        const struct findings *findings = &summary->processes.items[i].findings;
        least_bytes += least_lost_bytes(findings, has_suppressions);
        has_lost |= has_surely_lost(findings, has_suppressions);
        if (!doubt) doubt = why_unsure(findings);
    }
    if (least_bytes > (double)limit.bytes) {
        complain("%s%s lost, which is over --fail-above %s",
                 least_bytes < (double)summary->lost.bytes ? "at least " : "",
                 say_bytes(least_bytes).text, limit.text);
        return STATUS_LIMIT_EXCEEDED;
    }
    if (has_lost && !limit.bytes) {
        complain("a block of 0 B is lost, and --fail-above %s allows none", limit.text);
        return STATUS_LIMIT_EXCEEDED;
    }
    if (!doubt && (limit.bytes ? summary->lost.bytes > limit.bytes : summary->lost.count > 0))
        doubt = "lost blocks that have no stack cannot be matched to the suppressions. Run with "
                "--interval exact";
    if (!doubt) return STATUS_OK;
    complain("cannot judge --fail-above %s: %s.", limit.text, doubt);
    return STATUS_BAD_INPUT;
}
