#include "report/analyse/site_filter.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/model/notices.h"
#include "report/model/short_name.h"

#include <stdlib.h>
#include <string.h>

static const char *flag_of(bool ignores) {
    return ignores ? "--ignore" : "--focus";
}

bool site_filter_add(site_filter *filter, const char *text, bool ignores) {
    if (!*text) return complain("%s needs a regular expression", flag_of(ignores));
    regex_t *compiled = zeroed(1, sizeof *compiled);
    int error = regcomp(compiled, text, REG_EXTENDED | REG_NOSUB);
    if (!error) {
        PUSH(*filter, (struct pattern){text, ignores, compiled});
        return true;
    }
    char reason[128];
    regerror(error, compiled, reason, sizeof reason);
    free(compiled);
    return complain("%s %s is not a regular expression: %s", flag_of(ignores), text, reason);
}

// What a report prints may hold + or $, and matches as it is.
static bool matches(const struct pattern *pattern, const char *text) {
    return text &&
           (strcmp(pattern->text, text) == 0 || regexec(pattern->compiled, text, 0, NULL, 0) == 0);
}

// Only a pattern with a slash sees directories, or a project's name would match all its code.
static bool matches_frame(const struct pattern *pattern, const struct model *model,
                          const struct frame *frame) {
    const char *module = model->modules.items[frame->module].path;
    char *name = frame->function               ? short_name(frame->function)
                 : strstr(pattern->text, "0x") ? frame_label(model, frame)
                                               : NULL;
    bool takes_paths = strchr(pattern->text, '/');
    bool found =
        matches(pattern, name) || matches(pattern, frame->function) ||
        (frame->file && matches(pattern, takes_paths ? frame->file : file_name(frame->file))) ||
        (module && matches(pattern, takes_paths ? module : file_name(module)));
    free(name);
    return found;
}

static void find_dropped(const struct pattern *pattern, const struct model *model, bool *dropped) {
    bool *matched = zeroed(model->frames.count, sizeof *matched);
    for (size_t i = 0; i < model->frames.count; i++)
        matched[i] = matches_frame(pattern, model, &model->frames.items[i]);
    for (size_t i = 0; i < model->sites.count; i++) {
        struct walk walk = whole_walk_from(model, model->sites.items[i].node);
        while (walk.frame != NONE && !matched[walk.frame]) whole_walk_out(model, &walk);
        dropped[i] |= (walk.frame != NONE) == pattern->ignores;
    }
    free(matched);
}

// Returns each site's new number, or NONE.
static uint32_t *drop_sites(struct model *model, const bool *dropped) {
    uint32_t *numbers = zeroed(model->sites.count, sizeof *numbers), kept = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        numbers[i] = dropped[i] ? NONE : kept;
        if (!dropped[i]) model->sites.items[kept++] = model->sites.items[i];
    }
    model->sites.count = kept;
    return numbers;
}

// Drops the items whose `field` refers to something dropped, and renumbers it in the rest.
#define FOLLOW(vector, field, numbers)                           \
    do {                                                         \
        size_t kept = 0;                                         \
        for (size_t at = 0; at < (vector).count; at++) {         \
            uint32_t old = (vector).items[at].field;             \
            if (old == NONE || (numbers)[old] == NONE) continue; \
            (vector).items[kept] = (vector).items[at];           \
            (vector).items[kept++].field = (numbers)[old];       \
        }                                                        \
        (vector).count = kept;                                   \
    } while (0)

static void drop_parts(struct model *model, const uint32_t *sites) {
    uint32_t *parts = zeroed(model->parts.count, sizeof *parts), count = 0;
    for (size_t i = 0; i < model->parts.count; i++)
        parts[i] = sites[model->parts.items[i].site] == NONE ? NONE : count++;
    FOLLOW(model->parts, site, sites);
    FOLLOW(model->live_samples, part, parts);
    FOLLOW(model->size_classes, part, parts);
    for (size_t i = 0; i < model->mappings.count; i++) {
        uint32_t *part = &model->mappings.items[i].part;
        if (*part != NONE) *part = parts[*part];
    }
    free(parts);
}

static void empty(struct sums *sums) {
    *sums = (struct sums){.max_interval_bytes = sums->max_interval_bytes};
}

// The intervals stay: what was not sampled may still have matched.
static void sum_anew(struct model *model) {
    empty(&model->sums);
    for (size_t i = 0; i < model->processes.count; i++) empty(&model->processes.items[i].sums);
    for (size_t i = 0; i < model->parts.count; i++) {
        const struct site_part *part = &model->parts.items[i];
        sums_add(&model->processes.items[part->process].sums, &part->sums);
        sums_add(&model->sums, &part->sums);
    }
}

static const char *add_filter_notice(struct model *model, enum view view, const char *flags,
                                     double whole) {
    char *text = text_format("With %s", flags);
    struct phrase all = with_noun(model, view, say_in(model->measure, whole));
    if (model->sites.count)
        text_append(&text, ", this shows %s of the %s in the %s view.",
                    say_percent(weight_of(model, &model->sums, view), whole).text, all.text,
                    view_names[view]);
    else
        text_append(&text, ", no stack is left of the %s in the %s view.", all.text,
                    view_names[view]);
    text_append(&text, " Timelines and counted figures are still of all stacks.");
    return add_notice(model, text);
}

// Frees `dropped`.
const char *drop_stacks(struct model *model, bool *dropped, enum view view, const char *flags) {
    double whole = weight_of(model, &model->sums, view);
    uint32_t *sites = drop_sites(model, dropped);
    drop_parts(model, sites);
    sum_anew(model);
    model->is_filtered = true;
    free(sites);
    free(dropped);
    return add_filter_notice(model, view, flags, whole);
}

bool *site_filter_undecided(const site_filter *filter, const struct model *model) {
    bool *undecided = site_filter_drops(filter, model);
    bool *ignored = zeroed(model->sites.count, sizeof *ignored);
    for (size_t i = 0; i < filter->count; i++)
        if (filter->items[i].ignores) find_dropped(&filter->items[i], model, ignored);
    for (size_t i = 0; i < model->sites.count; i++) {
        enum hs_stack_end end = model->sites.items[i].stack_end;
        undecided[i] &= !ignored[i] && (end == HS_STACK_BROKEN || end == HS_STACK_OVERFLOW);
    }
    free(ignored);
    return undecided;
}

bool *site_filter_drops(const site_filter *filter, const struct model *model) {
    bool *dropped = zeroed(model->sites.count, sizeof *dropped);
    for (size_t i = 0; i < filter->count; i++) find_dropped(&filter->items[i], model, dropped);
    return dropped;
}

const char *site_filter_apply(const site_filter *filter, struct model *model, enum view view) {
    char *flags = NULL;
    for (size_t i = 0; i < filter->count; i++)
        text_append(&flags, "%s%s %s", i ? " " : "", flag_of(filter->items[i].ignores),
                    filter->items[i].text);
    bool *dropped = site_filter_drops(filter, model);
    bool *undecided = site_filter_undecided(filter, model);
    for (size_t i = 0; i < model->sites.count; i++)
        if (undecided[i]) sums_add(&model->undecided, &model->sites.items[i].sums);
    free(undecided);
    const char *notice = drop_stacks(model, dropped, view, flags);
    free(flags);
    return notice;
}

void site_filter_free(site_filter *filter) {
    for (size_t i = 0; i < filter->count; i++) {
        regfree(filter->items[i].compiled);
        free(filter->items[i].compiled);
    }
    free(filter->items);
}
