// The answer first, then each suspect in a few lines, then what to try next.
#include "report/render/leaks.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/render/text/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_SUSPECT_LINE = 18, FEWEST_SUSPECTS = 3, INDENT = 9 };

static struct phrase say_seconds(double seconds) {
    return say_duration(seconds < 1e10 ? (uint64_t)(seconds * 1e9) : UINT64_MAX);
}

static void put_callers(struct page *page, const struct leaks *leaks, struct walk walk) {
    char *text = NULL;
    while ((walk = telling_caller(&leaks->wrappers, walk)).frame != NONE) {
        char *name = fitted_name(leaks->model, &leaks->model->frames.items[walk.frame],
                                 page->columns - INDENT - strlen("from "));
        bool fits = !text || INDENT + strlen(text) + strlen(" < ") + strlen(name) <= page->columns;
        if (fits) text_append(&text, "%s%s", text ? " < " : "from ", name);
        free(name);
        if (!fits) break;
    }
    if (text) page_line(page, "%*s%s", INDENT, "", text);
    free(text);
}

// The line to blame after a label, and then its callers.
static void put_stack(struct page *page, const struct leaks *leaks, struct span label,
                      uint32_t site_index, uint32_t stacks) {
    const struct model *model = leaks->model;
    const struct site *site = &model->sites.items[site_index];
    struct walk walk = blamed_position(&leaks->wrappers, site->node);
    if (walk.frame == NONE) {
        page_line(page, "%-*s%s", INDENT, label.text, stack_end_label(site->stack_end, false));
        return;
    }
    char *name = fitted_frame(model, &model->frames.items[walk.frame], page->columns - INDENT);
    struct phrase padded = say("%-*s", INDENT, label.text);
    PAGE_SPANS(page, {label.style, padded.text}, {STYLE_NAME, name});
    free(name);
    if (stacks > 1)
        page_line(page, "%*sfrom %" PRIu32 " stacks taken together", INDENT, "", stacks);
    else
        put_callers(page, leaks, walk);
}

static char *describe_size(const struct model *model, const struct suspect *suspect) {
    const struct growth *growth = &suspect->growth;
    if (growth->is_freed_at_exit)
        return text_format("reached %s, freed at exit", say_bytes(growth->bytes_at_end).text);
    double bytes = suspect->sums.views[VIEW_LIVE].bytes;
    char *text =
        text_format("holds %s", say_estimate(bytes, sums_interval(&suspect->sums, VIEW_LIVE)).text);
    if (suspect->oldest)
        text_append(&text, ", oldest %s",
                    say_seconds(object_age_seconds(model, suspect->oldest)).text);
    return text;
}

static void put_suspect(struct page *page, const struct leaks *leaks,
                        const struct suspect *suspect) {
    static const char *const labels[] = {[VERDICT_GROWING] = "growing",
                                         [VERDICT_UNSURE] = "unsure",
                                         [VERDICT_UNKNOWN] = "unknown",
                                         [VERDICT_NEVER_FREED] = "unfreed"};
    const struct model *model = leaks->model;
    const struct growth *growth = &suspect->growth;
    const struct process *process = &model->processes.items[suspect->process];
    enum style style = growth->verdict == VERDICT_GROWING ? STYLE_ALARM : STYLE_WARNING;
    put_stack(page, leaks, (struct span){style, labels[growth->verdict]}, suspect->site,
              suspect->stacks);
    char *size = describe_size(model, suspect);
    if (model->processes.count > 1) text_append(&size, "; pid %" PRIu32, process->header.pid);
    if (growth->verdict > VERDICT_UNSURE) {
        page_line(page, "%*s%s", INDENT, "", size);
    } else {
        char *text = text_format(
            "+%s/s %s for %s; %s", say_estimate(growth->bytes_per_second, growth->rate).text,
            say_error(growth->bytes_per_second, growth->rate).text,
            say_seconds((double)process->header.updated_ns / 1e9 - growth->since_seconds).text,
            size);
        page_paragraph(page, "         ", text);
        free(text);
    }
    free(size);
}

char *describe_answer(const struct leaks *leaks) {
    size_t counts[VERDICT_HEALTHY] = {0};
    double rate = 0;
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        const struct growth *growth = &leaks->suspects.items[i].growth;
        counts[growth->verdict]++;
        if (growth->verdict == VERDICT_GROWING) rate += growth->bytes_per_second;
    }
    size_t growing = counts[VERDICT_GROWING];
    char *text = !leaks->judged_processes
                     ? text_copy("The run is too short to tell what keeps growing.")
                 : growing ? text_format("%zu site%s growing, by %s a second, or %s an hour.",
                                         growing, growing == 1 ? " keeps" : "s keep",
                                         say_bytes(rate).text, say_bytes(rate * 3600).text)
                 : counts[VERDICT_UNSURE] || counts[VERDICT_UNKNOWN]
                     ? text_copy("No site is sure to be growing.")
                     : text_copy("No site keeps growing.");
    if (counts[VERDICT_UNSURE])
        text_append(&text, " Those marked unsure grew lately, but a longer run must tell.");
    if (counts[VERDICT_UNKNOWN]) text_append(&text, " Those marked unknown have no history.");
    if (counts[VERDICT_NEVER_FREED])
        text_append(
            &text,
            " Marked unfreed is what %s had never freed when it ended, which need not be a leak.",
            leaks->model->processes.count > 1 ? "a short process" : "the program");
    if (leaks->suppressed_bytes > 0)
        text_append(&text, " Suppressed stacks hold %s.", say_bytes(leaks->suppressed_bytes).text);
    return text;
}

static void put_suspects(struct page *page, const struct leaks *leaks, size_t top) {
    size_t shown = 0;
    if (leaks->suspects.count) page_gap(page);
    while (shown < leaks->suspects.count &&
           (top ? shown < top : shown < FEWEST_SUSPECTS || page->lines <= LAST_SUSPECT_LINE))
        put_suspect(page, leaks, &leaks->suspects.items[shown++]);
    if (shown < leaks->suspects.count)
        page_line(page, "and %zu more; --top all lists them", leaks->suspects.count - shown);
}

static void put_objects(struct page *page, const struct leaks *leaks) {
    const struct model *model = leaks->model;
    page_gap(page);
    page_line(page, leaks->objects.count ? "Live blocks from across the run, oldest first:"
                                         : "No sampled block is live.");
    for (size_t i = 0; i < leaks->objects.count; i++) {
        const struct object *object = leaks->objects.items[i].object;
        const struct site_part *part = &model->parts.items[object->part];
        put_stack(page, leaks,
                  (struct span){STYLE_PLAIN, say_seconds(object_age_seconds(model, object)).text},
                  part->site, 1);
        page_line(page, "%*s%s, thread %s, pid %" PRIu32 "; heap then %s", INDENT, "",
                  say_bytes((double)object->size_bytes).text,
                  part->thread && *part->thread ? part->thread : "?",
                  model->processes.items[part->process].header.pid,
                  say_bytes(object->heap_bytes).text);
    }
}

void render_leaks_text(FILE *out, const struct model *model, const struct render_options *options) {
    const struct leaks *leaks = options->leaks;
    struct page page = {out, options->columns, 0};
    put_run_title(&page, model, "");
    char *answer = describe_answer(leaks);
    page_paragraph(&page, "", answer);
    free(answer);
    for (size_t i = 0; i < leaks->notices.count; i++) page_note(&page, leaks->notices.items[i]);
    put_suspects(&page, leaks, options->top);
    if (leaks->lists_objects) put_objects(&page, leaks);
    page_gap(&page);
    page_styled(&page, STYLE_FAINT,
                "More: --objects, --help; `heapsieve report --view live` shows all that is live.");
}
