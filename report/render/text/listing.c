// A function's source, with the weight of each line beside it.
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/text/tables.h"
#include "report/symbolize/source_file.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CONTEXT_LINES = 3, FUNCTIONS = 5, AMOUNT_COLUMNS = 17 };

struct listed_line {
    const struct frame *frame;
    const struct group *group;
};

struct listing {
    struct page *page;
    const struct model *model;
    const struct render_options *options;
    struct groups lines;
};

static bool is_called(const struct model *model, const struct group *group, const char *name) {
    const struct frame *frame = &model->frames.items[group->frame];
    if (!strcmp(group->name, name) || !strcmp(frame->function, name)) return true;
    if (frame->is_python && !strcmp(file_name(frame->file), name)) return true;
    char *scoped = text_format("%s%s", frame->is_python ? "." : "::", name);
    bool found = ends_with(group->name, scoped);
    free(scoped);
    return found;
}

// The functions with this name or, if there are none, those that it matches as an expression.
static ranking choose_functions(const struct model *model, const struct groups *functions,
                                const struct render_options *options) {
    const char *name = options->layout->function;
    ranking order = rank_groups(model, functions, options->view, true), named = {0}, matched = {0};
    regex_t pattern;
    bool is_pattern = regcomp(&pattern, name, REG_EXTENDED | REG_NOSUB) == 0;
    for (size_t i = 0; i < order.count; i++) {
        const struct group *group = &functions->list.items[order.items[i].index];
        if (!group->name) continue;
        if (is_called(model, group, name)) PUSH(named, order.items[i]);
        if (is_pattern && regexec(&pattern, group->name, 0, NULL, 0) == 0)
            PUSH(matched, order.items[i]);
    }
    if (is_pattern) regfree(&pattern);
    free(order.items);
    free(named.count ? matched.items : named.items);
    return named.count ? named : matched;
}

bool check_listing(const struct model *model, const struct render_options *options) {
    struct wrappers wrappers = wrappers_new(model, options->alloc_fns);
    struct groups functions = groups_find(&wrappers, options->view, GROUP_FUNCTION, true);
    ranking chosen = choose_functions(model, &functions, options);
    free(chosen.items);
    groups_free(&functions);
    wrappers_free(&wrappers);
    return chosen.count ||
           complain("--list %s names no function in the %s view. Try another --view, or see the "
                    "names with --cum --top all.",
                    options->layout->function, view_names[options->view]);
}

// Without the share, which leaves room for the source.
static struct phrase say_amount_in(const struct model *model, const struct sums *sums,
                                   enum view view) {
    if (weight_of(model, sums, view) <= 0) return say("%8s%9s", ".", "");
    return say_quantity_cell(quantity_of(model, sums, view), 8, 8);
}

static void put_source_line(const struct listing *listing, const struct source_file *source,
                            uint64_t number, const struct group *group) {
    enum view view = listing->options->view;
    const char *text =
        number && number <= source->lines.count ? source->lines.items[number - 1] : "";
    if (group)
        page_styled(listing->page, STYLE_NAME, "%s%s%5" PRIu64 "  %s",
                    say_amount_in(listing->model, &group->flat, view).text,
                    say_amount_in(listing->model, &group->cumulative, view).text, number, text);
    else
        page_line(listing->page, "%*s%5" PRIu64 "  %s", 2 * AMOUNT_COLUMNS, "", number, text);
}

// The file at the module's path may be a later build, but none is later than the run.
static double built_unix_seconds(const struct model *model, const struct frame *frame) {
    const char *path = model->modules.items[frame->module].path;
    double seconds = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct hs_header *header = &model->processes.items[i].header;
        seconds = fmax(seconds, (double)header->started_unix_ns / 1e9);
    }
    struct stat status;
    if (frame->is_python || !path || stat(path, &status) != 0) return seconds;
    return fmin(seconds, (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9);
}

static void put_source_note(const struct listing *listing, const struct source_file *source,
                            const struct frame *last) {
    char *text = NULL;
    if (!source->path)
        text = text_format("The source cannot be read: %s. Say where it is with --source DIR.",
                           strerror(source->error));
    else if (last->line > source->lines.count)
        text = text_format("The source has no line %" PRIu32 ", so it is not what was built. Say "
                           "where that is with --source DIR.",
                           last->line);
    else if (source->modified_unix_seconds > built_unix_seconds(listing->model, last))
        text =
            text_format("The source is newer than the %s, so lines may have moved. Say where "
                        "the version that %s is with --source DIR.",
                        last->is_python ? "run" : "binary", last->is_python ? "ran" : "was built");
    if (text) page_note(listing->page, text);
    free(text);
}

// The lines are of one file, in order.
static void put_file(const struct listing *listing, const struct listed_line *lines, size_t count) {
    const char *path = lines[0].frame->file;
    struct source_file source = source_file_read(path, listing->options->layout->sources);
    page_paragraph(listing->page, "", source.path ? source.path : path);
    put_source_note(listing, &source, lines[count - 1].frame);
    page_styled(listing->page, STYLE_HEADING, "%8s%*s%14s", "flat", AMOUNT_COLUMNS, "cum", "line");
    uint64_t next = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t line = lines[i].frame->line;
        if (line > next + CONTEXT_LINES) {
            if (i && source.path) page_line(listing->page, "%*s", 2 * AMOUNT_COLUMNS + 5, "...");
            next = line - CONTEXT_LINES;
        }
        for (; next < line && next <= source.lines.count; next++)
            put_source_line(listing, &source, next, NULL);
        put_source_line(listing, &source, line, lines[i].group);
        uint64_t end = i + 1 < count ? lines[i + 1].frame->line : UINT64_MAX;
        for (next = line + 1;
             next <= line + CONTEXT_LINES && next < end && next <= source.lines.count; next++)
            put_source_line(listing, &source, next, NULL);
    }
    source_file_free(&source);
}

static int by_place(const void *left, const void *right) {
    const struct frame *a = ((const struct listed_line *)left)->frame;
    const struct frame *b = ((const struct listed_line *)right)->frame;
    return a->file == b->file ? COMPARE(a->line, b->line) : strcmp(a->file, b->file);
}

static void put_function(const struct listing *listing, const struct group *function) {
    const struct model *model = listing->model;
    enum view view = listing->options->view;
    struct quantity all = quantity_of(model, &function->cumulative, view);
    struct phrase error = say_quantity_error(all);
    char *name = fitted_name(model, &model->frames.items[function->frame], listing->page->columns);
    page_styled(listing->page, STYLE_HEADING, "%s", name);
    free(name);
    page_line(listing->page, "%s%s%s with all that it calls, or %s of the %s view",
              with_noun(model, view, say_quantity(all)).text, *error.text ? " " : "", error.text,
              say_percent(all.value, weight_of(model, &model->sums, view)).text, view_names[view]);
    VECTOR(struct listed_line) lines = {0};
    for (size_t i = 0; i < listing->lines.list.count; i++) {
        const struct group *group = &listing->lines.list.items[i];
        if (!group->name || strcmp(group->name, function->name) != 0) continue;
        const struct frame *frame = &model->frames.items[group->frame];
        if (frame->is_python && frame->file != model->frames.items[function->frame].file) continue;
        if (frame->file) PUSH(lines, (struct listed_line){frame, group});
    }
    SORT(lines, by_place);
    if (!lines.count)
        page_note(listing->page, "Its lines are not known. Build it with -g, install its debug "
                                 "package, or give --symbols DIR.");
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].frame->file == lines.items[first].frame->file)
            end++;
        put_file(listing, lines.items + first, end - first);
    }
    free(lines.items);
}

void put_listing(struct page *page, const struct wrappers *wrappers,
                 const struct render_options *options, size_t lines) {
    (void)lines;
    struct listing listing = {page, wrappers->model, options,
                              groups_find(wrappers, options->view, GROUP_LINE, true)};
    struct groups functions = groups_find(wrappers, options->view, GROUP_FUNCTION, true);
    ranking chosen = choose_functions(listing.model, &functions, options);
    size_t most = options->top ? options->top : FUNCTIONS;
    for (size_t i = 0; i < chosen.count && i < most; i++) {
        if (i) page_gap(page);
        put_function(&listing, &functions.list.items[chosen.items[i].index]);
    }
    if (chosen.count > most)
        page_line(page, "and %zu more; --top all lists them", chosen.count - most);
    free(chosen.items);
    groups_free(&functions);
    groups_free(&listing.lines);
}
