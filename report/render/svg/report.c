// One view as a flame graph, coloured by module, or by kind of code if it has Python.
#include "report/analyse/python_blame.h"
#include "report/analyse/uncounted.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/model/notices.h"
#include "report/model/python.h"
#include "report/render/advice.h"
#include "report/render/code_kind.h"
#include "report/render/formats.h"
#include "report/render/svg/flame_graph.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const uint32_t module_colours[] = {0xf6b26b, 0x9cc7f0, 0x9fd8b0, 0xd5b8f0, 0xf3dc84};
enum { NAMED_MODULES = COUNT_OF(module_colours), OTHER_COLOUR = 0xd5d9de, KEY_COLUMNS = 24 };

static const char *const view_meanings[VIEW_COUNT] = {
    [VIEW_TOTAL] = "Allocated in all",         [VIEW_LIVE] = "Live when last seen",
    [VIEW_PEAK] = "Live at the peak",          [VIEW_TEMPORARY] = "Allocated and soon freed",
    [VIEW_MAPPED] = "Mapped besides the heap", [VIEW_MAPPED_PEAK] = "Own mappings at their peak",
};

struct branch_facts {
    struct sums sums;
    const struct module *module; // or NULL
    uint32_t frame;              // one of its frames, if it has a module
};

struct drawing {
    const struct model *model;
    enum view view;
    bool has_python;
    struct call_tree tree;
    struct branch_facts *facts;
    const char *named_paths[NAMED_MODULES]; // NULL where unused
};

// Each import would take five rows.
static bool is_left_out(const struct frame *frame) {
    return frame->is_python && is_python_machinery(frame);
}

// Each line of Python has a box of its own.
static char *label_box(const struct model *model, const struct frame *frame) {
    if (is_left_out(frame)) return NULL;
    char *label = frame_label(model, frame);
    if (!frame->is_python) return label;
    if (!strchr(label, '@')) text_append(&label, " %s", file_name(frame->file));
    if (frame->line) text_append(&label, ":%" PRIu32, frame->line);
    return label;
}

static void add_facts(struct drawing *drawing, const struct site *site, uint32_t branch) {
    const struct model *model = drawing->model;
    call_tree_weigh(&drawing->tree, branch, weight_of(model, &site->sums, drawing->view));
    struct walk walk = walk_from(model, site->node);
    for (; branch != NONE; branch = drawing->tree.branches.items[branch].parent) {
        sums_add(&drawing->facts[branch].sums, &site->sums);
        while (walk.frame != NONE && is_left_out(&model->frames.items[walk.frame]))
            walk_out(model, &walk);
        if (walk.frame == NONE) continue;
        drawing->facts[branch].module =
            &model->modules.items[model->frames.items[walk.frame].module];
        drawing->facts[branch].frame = walk.frame;
        walk_out(model, &walk);
    }
}

// The modules that cover the most of the picture get a colour each. Returns how many did.
static size_t name_modules(struct drawing *drawing) {
    struct string_pool paths = {0};
    double *areas = zeroed(drawing->model->modules.count + 1, sizeof *areas);
    const char **originals = (const char **)zeroed(drawing->model->modules.count, sizeof(char *));
    for (size_t i = 0; i < drawing->tree.branches.count; i++) {
        const struct module *module = drawing->facts[i].module;
        if (!module || !module->path) continue;
        uint32_t number = string_number(&paths, module->path);
        originals[number] = module->path;
        areas[number] += drawing->tree.branches.items[i].weight;
    }
    size_t count = 0;
    for (; count < NAMED_MODULES && count < paths.strings.count; count++) {
        size_t largest = 0;
        for (size_t i = 0; i < paths.strings.count; i++)
            if (areas[i] > areas[largest]) largest = i;
        drawing->named_paths[count] = originals[largest];
        areas[largest] = -1;
    }
    free((void *)originals);
    free(areas);
    string_pool_free(&paths);
    return count;
}

static char *describe_weight(const struct model *model, const struct sums *sums, enum view view) {
    struct quantity quantity = quantity_of(model, sums, view);
    struct phrase error = say_quantity_error(quantity);
    return text_format("%s%s%s", with_noun(model, view, say_quantity(quantity)).text,
                       *error.text ? " " : "", error.text);
}

static struct flame_look look_of(uint32_t branch, void *context) {
    const struct drawing *drawing = context;
    const struct branch_facts *facts = &drawing->facts[branch];
    const char *path = facts->module ? facts->module->path : NULL;
    struct flame_look look = {OTHER_COLOUR,
                              describe_weight(drawing->model, &facts->sums, drawing->view), NULL};
    for (size_t i = 0; path && i < NAMED_MODULES; i++)
        if (drawing->named_paths[i] == path) look.colour = module_colours[i];
    if (drawing->has_python && facts->module)
        look.colour = module_colours[code_kind_of(drawing->model, facts->frame)];
    double whole = drawing->tree.branches.items[CALL_TREE_ROOT].weight;
    look.tooltip = text_format(
        "%s, %s of all", look.figure,
        say_percent(weight_of(drawing->model, &facts->sums, drawing->view), whole).text);
    if (path) text_append(&look.tooltip, ", in %s", file_name(path));
    return look;
}

// Processes count every byte that they allocate, but only samples have stacks.
static char *describe_whole(const struct model *model, enum view view) {
    char *estimate = describe_weight(model, &model->sums, view);
    if (view != VIEW_TOTAL || model->measure != MEASURE_BYTES || model->is_filtered ||
        model->sums.max_interval_bytes == 0)
        return estimate;
    double bytes = (double)model->allocated_bytes;
    bool is_short = uncounted_bytes(model->processes.items, model->processes.count) > bytes / 100;
    char *text = text_format("%s %s, and %s by the samples that are drawn", say_bytes(bytes).text,
                             is_short ? "or more" : "counted", estimate);
    free(estimate);
    return text;
}

static char *describe_view(const struct drawing *drawing) {
    size_t profiles = drawing->model->processes.count;
    char *whole = describe_whole(drawing->model, drawing->view);
    char *text = text_format("%s: %s", view_meanings[drawing->view], whole);
    if (profiles > 1) text_append(&text, ", summed over %zu profiles", profiles);
    text_append(&text, ". Width is %s, and callers are above what they call.",
                measure_noun(drawing->model->measure, drawing->view));
    free(whole);
    return text;
}

// Of the widest unnamed box that allocates by itself, or NULL.
static char *advise_on_names(const struct drawing *drawing, const uint32_t *leaves) {
    const struct call_branch *branches = drawing->tree.branches.items;
    uint32_t widest = NONE;
    for (size_t i = 0; i < drawing->model->sites.count; i++) {
        const struct branch_facts *facts = leaves[i] == NONE ? NULL : &drawing->facts[leaves[i]];
        if (facts && facts->module && !drawing->model->frames.items[facts->frame].function &&
            needs_names(facts->module, drawing->has_python) &&
            (widest == NONE || branches[leaves[i]].weight > branches[widest].weight))
            widest = leaves[i];
    }
    return widest == NONE ? NULL : naming_advice(drawing->facts[widest].module);
}

static struct string_pool gather_notes(const struct drawing *drawing, const uint32_t *leaves) {
    const struct model *model = drawing->model;
    struct string_pool notes = {0};
    for (size_t i = 0; i < model->notices.count; i++) intern(&notes, model->notices.items[i]);
    char *naming = advise_on_names(drawing, leaves), *ended = describe_ended(model, drawing->view);
    const char *advice[] = {ended, recording_advice(model, drawing->view),
                            has_few_samples(model, drawing->view) ? FEW_SAMPLES_ADVICE : NULL,
                            naming};
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (advice[i]) intern(&notes, advice[i]);
    free(naming);
    free(ended);
    return notes;
}

static void put_drawing(FILE *out, struct drawing *drawing, const struct string_pool *notes) {
    const struct model *model = drawing->model;
    struct flame_key keys[NAMED_MODULES + 1];
    size_t named = drawing->has_python ? CODE_KINDS : name_modules(drawing);
    for (size_t i = 0; i < named; i++) {
        const char *name =
            drawing->has_python ? code_kind_names[i] : file_name(drawing->named_paths[i]);
        keys[i] = (struct flame_key){module_colours[i], text_fitted(name, KEY_COLUMNS)};
    }
    keys[named] = (struct flame_key){OTHER_COLOUR, "other"};
    char *title = command_label(model, first_process(model)), *subtitle = describe_view(drawing);
    put_flame_graph(out,
                    &(struct flame_graph){&drawing->tree, title, subtitle,
                                          (const char *const *)notes->strings.items,
                                          notes->strings.count, keys, named + 1, look_of, drawing});
    for (size_t i = 0; i < named; i++) free((void *)keys[i].meaning);
    free(subtitle);
    free(title);
}

void render_svg(FILE *out, const struct model *model, const struct render_options *options) {
    struct drawing drawing = {.model = model,
                              .view = options->view,
                              .has_python = has_python_frames(model),
                              .tree = call_tree_new("all")};
    uint32_t *leaves = call_tree_add_sites(&drawing.tree, model, options->view, label_box);
    drawing.facts = zeroed(drawing.tree.branches.count, sizeof *drawing.facts);
    for (size_t i = 0; i < model->sites.count; i++)
        add_facts(&drawing, &model->sites.items[i], leaves[i]);
    drawing.facts[CALL_TREE_ROOT].sums = model->sums;
    struct string_pool notes = gather_notes(&drawing, leaves);
    put_drawing(out, &drawing, &notes);
    string_pool_free(&notes);
    free(drawing.facts);
    free(leaves);
    call_tree_free(&drawing.tree);
}
