// The sentences of the leak report, which the page shares.
#include "report/analyse/hotspots.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/render/leaks.h"
#include "report/scan/suspects.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *verdict_label(enum verdict verdict) {
    static const char *const labels[] = {[VERDICT_GROWING] = "growing",
                                         [VERDICT_UNSURE] = "unsure",
                                         [VERDICT_UNKNOWN] = "unknown",
                                         [VERDICT_NEVER_FREED] = "unfreed"};
    return labels[verdict];
}

const char *suspect_title(const struct suspect *suspect) {
    switch (suspect->kind) {
    case SUSPECT_SCATTERED: return "the rest of the heap, spread over many sites";
    case SUSPECT_OUTSIDE: return "resident memory outside the live heap";
    case SUSPECT_ALLOCATOR: return "free memory that the allocator holds";
    default: return NULL;
    }
}

char *describe_workers(const struct model *model, const struct suspect_group *group) {
    const struct process *first = &model->processes.items[group->sum.process];
    size_t count = group->members.count;
    bool says_ended = group->ended && group->sum.growth.verdict != VERDICT_NEVER_FREED;
    if (model->processes.count == 1) return NULL;
    char *text = count > 1 ? text_format("in %zu processes", count)
                           : text_format("pid %s", say_pid(first).text);
    if (says_ended)
        text_append(&text, " (%sended)",
                    count == 1              ? ""
                    : group->ended == count ? "all "
                                            : say("%zu ", group->ended).text);
    if (count > 1) text_append(&text, ", most in pid %s", say_pid(first).text);
    if (group->unsure.count) text_append(&text, "; unsure in %zu more", group->unsure.count);
    return text;
}

const char *holding_verb(const struct suspect_group *group) {
    bool is_past = group->ended == group->members.count;
    if (group->sum.kind == SUSPECT_MAPPING) return is_past ? "had mapped" : "has mapped";
    return is_past ? "held" : "holds";
}

char *suspect_advice(const struct model *model, const struct suspect *suspect) {
    const struct process *process = &model->processes.items[suspect->process];
    if (suspect->kind == SUSPECT_ALLOCATOR)
        return text_copy("Next: the heap is fragmented, so try MALLOC_ARENA_MAX=2, malloc_trim or "
                         "another allocator. `heapsieve stats` shows the split.");
    if (suspect->kind != SUSPECT_OUTSIDE) return NULL;
    if (suspect->is_unplaced && is_attached(process))
        return text_copy("Next: this may be free memory that the allocator holds, which `heapsieve "
                         "scan PID` shows; or mappings, whose stacks `attach --mmap 1` gives.");
    if (suspect->is_unplaced)
        return text_copy(
            "Next: this may be shared memory, mapped files, or older blocks that are only now "
            "being touched. `heapsieve stats PID` tells which while the process runs.");
    if (process->header.flags & HS_FLAG_MMAP)
        return text_copy("Next: `heapsieve stats` shows who holds it, and `heapsieve report --view "
                         "mapped` who mapped memory.");
    return text_copy("Next: run it with --mmap 1, or HEAPSIEVE_MMAP=1, to get the stacks that map "
                     "memory. `heapsieve stats` shows if the allocator holds it.");
}

struct counts {
    size_t verdicts[VERDICT_HEALTHY];
    size_t growing_sites; // a line counts once, in however many processes it grows
    bool grows_elsewhere;
    double bytes_per_second;
};

static char *describe_growth(const struct leaks *leaks, const struct counts *counts) {
    size_t sites = counts->growing_sites;
    if (!leaks->accounts.count)
        return text_copy("The run is too short to tell what keeps growing.");
    if (counts->verdicts[VERDICT_GROWING]) {
        struct phrase what = !counts->grows_elsewhere
                                 ? say("%zu site%s", sites, sites == 1 ? " keeps" : "s keep")
                                 : say("Memory keeps");
        return text_format("%s growing, by %s a second, or %s an hour.", what.text,
                           say_bytes(counts->bytes_per_second).text,
                           say_bytes(counts->bytes_per_second * 3600).text);
    }
    if (leaks->blind_spot)
        return text_copy(
            "Cannot tell: no site is seen to grow, but this profile does not see all.");
    bool has_steps = false;
    for (size_t i = 0; i < leaks->accounts.count; i++)
        has_steps |= leaks->accounts.items[i].steps.bytes > 0;
    if (has_steps || counts->verdicts[VERDICT_UNSURE] || counts->verdicts[VERDICT_UNKNOWN])
        return text_copy("No site is sure to be growing.");
    char *text = text_copy("No site keeps growing. This run could show a steady leak of ");
    if (leaks->least_bytes > 0)
        text_append(&text, "%s (%s an hour)", say_bytes(leaks->least_bytes).text,
                    say_bytes(leaks->least_bytes_per_second * 3600).text);
    else
        text_append(&text, "%d blocks", SURE_SAMPLES);
    if (isnan(leaks->least_outside_bytes))
        text_append(&text, " in the heap, but none outside it.");
    else
        text_append(&text, " in the heap, or %s outside it.",
                    say_bytes(leaks->least_outside_bytes).text);
    return text;
}

char *describe_answer(const struct leaks *leaks) {
    struct counts counts = {.bytes_per_second = growing_bytes_per_second(leaks)};
    struct index lines = {0};
    bool has_ended_growth = false;
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct suspect *suspect = &leaks->suspects.items[i];
        counts.verdicts[suspect->growth.verdict]++;
        if (suspect->growth.verdict != VERDICT_GROWING) continue;
        has_ended_growth |= has_ended(&leaks->model->processes.items[suspect->process]);
        if (suspect_title(suspect))
            counts.grows_elsewhere = true;
        else
            number_suspect_line(&lines, leaks, suspect);
    }
    counts.growing_sites = lines.count;
    index_free(&lines);
    char *text = describe_growth(leaks, &counts);
    if (has_ended_growth && processes_that(leaks->model, false).count)
        text_append(&text, " That counts processes that have ended; --running leaves them out.");
    if (leaks->accounts.count && leaks->accounts.count < leaks->examinations.count)
        text_append(&text, " Of %zu processes, %zu ran too briefly to judge.",
                    leaks->examinations.count, leaks->examinations.count - leaks->accounts.count);
    if (counts.verdicts[VERDICT_UNSURE])
        text_append(&text, " Those marked unsure grew, but a longer run must tell.");
    if (counts.verdicts[VERDICT_UNKNOWN])
        text_append(&text, " Those marked unknown have no history.");
    if (counts.verdicts[VERDICT_NEVER_FREED] && !counts.verdicts[VERDICT_GROWING])
        text_append(
            &text,
            " Marked unfreed is what %s had never freed when it ended, which need not be a leak.",
            leaks->model->processes.count > 1 ? "a process" : "the program");
    if (leaks->suppressed_bytes > 0)
        text_append(&text, " Suppressed stacks hold %s.", say_bytes(leaks->suppressed_bytes).text);
    if (leaks->filtered_bytes > 0)
        text_append(&text, " Stacks that --focus or --ignore left out hold %s.",
                    say_bytes(leaks->filtered_bytes).text);
    return text;
}

static struct phrase say_change(double bytes) {
    return say("%s%s", bytes <= -0.5 ? "-" : "+", say_bytes(fabs(bytes)).text);
}

static double whole_change(const struct account *account) {
    return isnan(account->resident_bytes) ? account->heap_bytes : account->resident_bytes;
}

// Names the largest gainer, unless the rest is too small a part to ask about.
static void append_gainer(char **text, const struct leaks *leaks, const struct account *account) {
    if (!account->gainer_count || account->rest_bytes <= fabs(account->heap_bytes) / 10) return;
    const struct model *model = leaks->model;
    uint32_t node = model->sites.items[account->gainers[0].site].node;
    uint32_t frame = blamed_position(&leaks->wrappers, node).frame;
    if (frame == NONE) return;
    char *name = fitted_name(model, &model->frames.items[frame], 40);
    text_append(text, " (%s %s)", name, say_change(account->gainers[0].bytes).text);
    free(name);
}

char *describe_account(const struct leaks *leaks) {
    const struct account *account = leaks->accounts.items;
    if (!leaks->accounts.count) return NULL;
    for (size_t i = 1; i < leaks->accounts.count; i++)
        if (whole_change(&leaks->accounts.items[i]) > whole_change(account))
            account = &leaks->accounts.items[i];
    double ns = fmin((account->to_seconds - account->from_seconds) * 1e9, 0x1p63);
    char *text = text_format("In the last %s", say_duration((uint64_t)ns).text);
    if (leaks->model->processes.count > 1)
        text_append(&text, " of pid %" PRIu32,
                    process_pid(&leaks->model->processes.items[account->process]));
    bool has_resident = !isnan(account->resident_bytes);
    text_append(&text, ": %s %s = ", has_resident ? "resident memory" : "the live heap",
                say_change(whole_change(account)).text);
    if (account->suspect_bytes != 0)
        text_append(&text, "suspect sites %s, ", say_change(account->suspect_bytes).text);
    if (account->left_out_bytes != 0)
        text_append(&text, "stacks left out %s, ", say_change(account->left_out_bytes).text);
    bool has_others = account->suspect_bytes != 0 || account->left_out_bytes != 0;
    text_append(&text, "%s sites %s", has_others ? "other" : "all",
                say_change(account->rest_bytes).text);
    append_gainer(&text, leaks, account);
    if (has_resident)
        text_append(&text, ", outside the live heap %s",
                    say_change(account->resident_bytes - account->heap_bytes).text);
    text_append(&text, ".");
    return text;
}

static void add_share(char **text, double bytes, double whole_bytes) {
    text_append(text, "%s", *text ? ", " : "");
    if (bytes < 0.995 * whole_bytes) text_append(text, "%s ", say_percent(bytes, whole_bytes).text);
}

char *describe_holders(const struct scan_summary *scan, const struct suspect *suspect) {
    enum { MOST_HOLDERS = 2 };
    struct scanned_site sum = {0};
    const struct findings *findings = scan_of_suspect(scan, suspect, &sum);
    if (!findings) return NULL;
    double reachable_bytes = sum.states[REACHABLE].bytes, bytes = sum.lost.bytes + reachable_bytes;
    char *text = bytes > 0 ? NULL : text_copy("none of its samples was live at the scan");
    if (sum.lost.bytes > 0) {
        add_share(&text, sum.lost.bytes, bytes);
        text_append(&text, "%s", findings->may_invent_leaks ? "perhaps lost" : "lost");
    }
    for (size_t i = 0; i < sum.held_by.count && i < MOST_HOLDERS; i++) {
        add_share(&text, sum.held_by.items[i].bytes, bytes);
        text_append(&text, "held by %s", sum.held_by.items[i].root->name);
    }
    if (reachable_bytes > 0 && !sum.held_by.count) {
        add_share(&text, reachable_bytes, bytes);
        text_append(&text, "still pointed to, perhaps only by other lost blocks");
    }
    free(sum.held_by.items);
    return text;
}
