// The answer first, then each suspect in a few lines, then where all the growth went.
#include "report/render/leaks.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/render/text/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAST_SUSPECT_LINE = 13,
    FEWEST_SUSPECTS = 3,
    MOST_CALLERS = 3,
    STACKS_COMPARED = 1000,
    SHARE_COLUMNS = 5,
    INDENT = 9,
};

struct sheet {
    struct page page;
    const struct leaks *leaks;
    const struct model *model;
    const struct scan_summary *scan; // or NULL
    bool shows_stacks;
};

static struct phrase say_seconds(double seconds) {
    return say_duration(seconds <= 0 ? 0 : seconds < 1e10 ? (uint64_t)(seconds * 1e9) : UINT64_MAX);
}

static struct walk blamed_in(const struct sheet *sheet, uint32_t site) {
    return blamed_position(&sheet->leaks->wrappers, sheet->model->sites.items[site].node);
}

// As many callers of a position as fit after a prefix, or NULL if it has none.
static char *describe_callers(const struct sheet *sheet, struct walk walk, const char *prefix,
                              size_t columns) {
    char *text = NULL;
    while (walk.frame != NONE &&
           (walk = informative_caller(&sheet->leaks->wrappers, walk)).frame != NONE) {
        char *name = fitted_name(sheet->model, &sheet->model->frames.items[walk.frame],
                                 columns - strlen(prefix));
        bool fits = !text || strlen(text) + strlen(" < ") + strlen(name) <= columns;
        if (fits) text_append(&text, "%s%s", text ? " < " : prefix, name);
        free(name);
        if (!fits) break;
    }
    return text;
}

static char *describe_line(const struct sheet *sheet, uint32_t site, size_t columns) {
    uint32_t frame = blamed_in(sheet, site).frame;
    return frame == NONE
               ? text_copy(stack_end_label(sheet->model->sites.items[site].stack_end, false))
               : fitted_frame(sheet->model, &sheet->model->frames.items[frame], columns);
}

static void put_heading(struct sheet *sheet, struct span label, const char *name) {
    struct phrase padded = say("%-*s", INDENT, label.text);
    PAGE_SPANS(&sheet->page, {label.style, padded.text}, {STYLE_NAME, name});
}

static void put_callers(struct sheet *sheet, uint32_t site) {
    char *text = sheet->shows_stacks ? NULL
                                     : describe_callers(sheet, blamed_in(sheet, site), "from ",
                                                        sheet->page.columns - INDENT);
    if (text) page_line(&sheet->page, "%*s%s", INDENT, "", text);
    if (sheet->shows_stacks) put_whole_stack(&sheet->page, sheet->model, site, INDENT + 2);
    free(text);
}

static void put_whole_stacks(struct sheet *sheet, const struct suspect *suspect, size_t top) {
    size_t count = suspect->stacks.count, most = top ? top : MOST_CALLERS;
    for (size_t i = 0; i < count && i < most; i++) {
        page_line(&sheet->page, "%*s%s from", INDENT, "",
                  say_percent(suspect->stacks.items[i].share, 1).text);
        put_whole_stack(&sheet->page, sheet->model, suspect->stacks.items[i].site, INDENT + 2);
    }
    if (count > most) page_line(&sheet->page, "%*sand %zu more stacks", INDENT, "", count - most);
}

// What tells one stack of a suspect from its others: its line, or its callers from where they part.
static char *describe_stack(const struct sheet *sheet, const struct suspect *suspect,
                            uint32_t site) {
    size_t columns = sheet->page.columns - INDENT - SHARE_COLUMNS, lines = suspect->shared_lines;
    if (!lines) return describe_line(sheet, site, columns);
    struct walk blamed = blamed_in(sheet, site), walk = blamed;
    for (size_t i = 1; lines != SIZE_MAX && i < lines && walk.frame != NONE; i++)
        walk_out(sheet->model, &walk);
    bool skips = walk.frame != blamed.frame;
    char *text = describe_callers(sheet, walk, skips ? "from ... < " : "from ", columns);
    return text ? text : describe_callers(sheet, blamed, "from ", columns);
}

// Stacks that would read the same are one row.
static void put_shares(struct sheet *sheet, const struct suspect *suspect) {
    struct string_pool rows = {0};
    double *shares = zeroed(STACKS_COMPARED, sizeof *shares);
    for (size_t i = 0; i < suspect->stacks.count && i < STACKS_COMPARED; i++) {
        struct stack_share stack = suspect->stacks.items[i];
        char *text = describe_stack(sheet, suspect, stack.site);
        shares[string_number(&rows, text ? text : "with no caller")] += stack.share;
        free(text);
    }
    for (size_t shown = 0; shown < MOST_CALLERS && shown < rows.strings.count; shown++) {
        size_t best = 0;
        for (size_t i = 1; i < rows.strings.count; i++)
            if (shares[i] > shares[best]) best = i;
        if (shown && shares[best] < 0.05) break;
        if (shares[best] > 0.995)
            page_line(&sheet->page, "%*s%s", INDENT, "", rows.strings.items[best]);
        else
            page_line(&sheet->page, "%*s%s %s", INDENT, "", say_percent(shares[best], 1).text,
                      rows.strings.items[best]);
        shares[best] = 0;
    }
    string_pool_free(&rows);
    free(shares);
}

static char *describe_figures(const struct model *model, const struct suspect_group *group) {
    const struct suspect *suspect = &group->sum;
    const struct growth *growth = &suspect->growth;
    const struct process *process = &model->processes.items[suspect->process];
    double end =
        growth->is_under_load ? growth->until_seconds : (double)process->header.updated_ns / 1e9;
    char *text = NULL;
    if (growth->verdict <= VERDICT_UNSURE)
        text_append(&text, "+%s/s %s %s %s; ",
                    say_estimate(growth->bytes_per_second, growth->rate).text,
                    say_error(growth->bytes_per_second, growth->rate).text,
                    growth->is_under_load ? "under load, for" : "for",
                    say_seconds(end - growth->since_seconds).text);
    if (growth->is_freed_at_exit)
        text_append(&text, "reached %s, freed at exit", say_bytes(suspect->most_bytes).text);
    else
        text_append(
            &text, "%s %s", holding_verb(group),
            say_estimate(suspect->most_bytes, sums_interval(&suspect->sums, VIEW_LIVE)).text);
    if (suspect->oldest && !growth->is_freed_at_exit && group->members.count == 1)
        text_append(&text, ", oldest %s",
                    say_seconds(sample_age_seconds(model, suspect->oldest)).text);
    return text;
}

static void put_indented(struct sheet *sheet, char *text) {
    if (text) page_paragraph(&sheet->page, say("%*s", INDENT, "").text, text);
    free(text);
}

// Whose they are goes on a line of its own if both do not fit on one.
static void put_figures(struct sheet *sheet, const struct suspect_group *group) {
    char *text = describe_figures(sheet->model, group);
    char *workers = describe_workers(sheet->model, group);
    const char *gap = group->members.count > 1 ? " " : "; ";
    if (workers &&
        INDENT + text_columns(text) + strlen(gap) + strlen(workers) <= sheet->page.columns) {
        text_append(&text, "%s%s", gap, workers);
        free(workers);
        workers = NULL;
    }
    put_indented(sheet, text);
    put_indented(sheet, workers);
}

// A scan is of one process.
static void put_holders(struct sheet *sheet, const struct suspect_group *group) {
    char *text = describe_holders(sheet->scan, group->members.items[0]);
    if (text && group->members.count > 1)
        text_append(&text, " (in pid %" PRIu32 ")",
                    process_pid(&sheet->model->processes.items[group->sum.process]));
    put_indented(sheet, text);
}

static void put_group(struct sheet *sheet, const struct suspect_group *group, size_t top) {
    const struct suspect *suspect = &group->sum;
    enum verdict verdict = suspect->growth.verdict;
    const char *title = suspect_title(suspect);
    char *line =
        title ? NULL
              : describe_line(sheet, suspect->stacks.items[0].site, sheet->page.columns - INDENT);
    put_heading(sheet,
                (struct span){verdict == VERDICT_GROWING ? STYLE_ALARM : STYLE_WARNING,
                              verdict_label(verdict)},
                title ? title : line);
    free(line);
    if (suspect->stacks.count == 1 && !title)
        put_callers(sheet, suspect->stacks.items[0].site);
    else if (sheet->shows_stacks)
        put_whole_stacks(sheet, suspect, top);
    else
        put_shares(sheet, suspect);
    put_figures(sheet, group);
    put_holders(sheet, group);
    put_indented(sheet, suspect_advice(sheet->model, suspect));
}

static void put_suspects(struct sheet *sheet, size_t top) {
    suspect_groups groups = group_suspects(sheet->leaks);
    size_t shown = 0;
    if (groups.count) page_gap(&sheet->page);
    while (shown < groups.count &&
           (top ? shown < top : shown < FEWEST_SUSPECTS || sheet->page.lines <= LAST_SUSPECT_LINE))
        put_group(sheet, &groups.items[shown++], top);
    if (shown < groups.count)
        page_line(&sheet->page, "and %zu more; --top all lists them", groups.count - shown);
    suspect_groups_free(&groups);
}

static void put_samples(struct sheet *sheet) {
    const struct model *model = sheet->model;
    const old_sample_list *samples = &sheet->leaks->samples;
    page_gap(&sheet->page);
    page_line(&sheet->page, samples->count ? "Live blocks from across the run, oldest first:"
                                           : "No sampled block is live.");
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *sample = samples->items[i].sample;
        const struct site_part *part = &model->parts.items[sample->part];
        char *line = describe_line(sheet, part->site, sheet->page.columns - INDENT);
        put_heading(sheet,
                    (struct span){STYLE_PLAIN, say_seconds(sample_age_seconds(model, sample)).text},
                    line);
        free(line);
        put_callers(sheet, part->site);
        page_line(&sheet->page, "%*s%s, thread %s, pid %" PRIu32 "; heap then %s", INDENT, "",
                  say_bytes((double)sample->size_bytes).text,
                  part->thread && *part->thread ? part->thread : "?",
                  process_pid(&model->processes.items[part->process]),
                  say_bytes(sample->heap_bytes).text);
    }
}

void render_leaks_text(FILE *out, const struct model *model, const struct render_options *options) {
    const struct leaks *leaks = options->leaks;
    struct sheet sheet = {
        {out, options->columns, 0}, leaks, model, options->scan, options->shows_stacks};
    struct page *page = &sheet.page;
    put_run_title(page, model, "");
    char *answer = describe_answer(leaks), *account = describe_account(leaks);
    page_paragraph(page, "", answer);
    for (size_t i = 0; i < leaks->notices.count; i++) page_note(page, leaks->notices.items[i]);
    put_suspects(&sheet, options->top);
    if (leaks->lists_samples) put_samples(&sheet);
    page_gap(page);
    if (account) page_paragraph(page, "", account);
    page_styled(page, STYLE_FAINT, "More: --stacks, --help; %s",
                options->scan ? "`heapsieve scan` shows paths from the holders."
                              : "--scan says what is lost, and what holds the rest.");
    free(answer);
    free(account);
}
