// A differential flame graph. A stack is as wide as its larger side, so that what vanished is seen
// too, and it has a colour only if it changed beyond the noise.
#include "report/render/diff.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/svg/flame_graph.h"

#include <math.h>
#include <stdlib.h>

enum { GREW_MUCH, GREW, SAME, SHRANK, SHRANK_MUCH, SHADES };
#define MUCH 1.5 // as a ratio

static const struct flame_key keys[SHADES] = {
    [GREW_MUCH] = {0xf58a7a, "grew by half or more"},
    [GREW] = {0xfac9c0, "grew"},
    [SAME] = {0xe1e4e8, "within the noise"},
    [SHRANK] = {0xc2dcf7, "shrank"},
    [SHRANK_MUCH] = {0x7db4ee, "shrank by a third or more"},
};

static int shade_of(const struct change *change) {
    double before = change->sides[BEFORE].value, after = change->sides[AFTER].value;
    if (!change->is_real) return SAME;
    if (after > before) return after >= MUCH * before ? GREW_MUCH : GREW;
    return before >= MUCH * after ? SHRANK_MUCH : SHRANK;
}

static char *describe_figure(enum measure measure, const struct change *change) {
    if (!change->is_real) return NULL;
    char *text = text_copy(say_change(measure, change->value).text);
    if (change_margin(change) > 0)
        text_append(&text, " ±%s", say_in(measure, change_margin(change)).text);
    return text;
}

// The drawn tree has the comparison's branches in their order, after its root.
static struct flame_look look_of(uint32_t branch, void *context) {
    const struct comparison *comparison = context;
    const struct change *change = branch == CALL_TREE_ROOT
                                      ? &comparison->whole
                                      : &comparison->stacks.branches.items[branch - 1].change;
    return (struct flame_look){keys[shade_of(change)].colour,
                               describe_figure(comparison->measure, change),
                               describe_change(comparison, change)};
}

void render_diff_svg(FILE *out, const struct model *model, const struct render_options *options) {
    const struct comparison *comparison = options->comparison;
    struct call_tree tree = call_tree_new("all");
    for (size_t i = 0; i < comparison->stacks.branches.count; i++) {
        const struct branch *branch = &comparison->stacks.branches.items[i];
        uint32_t parent = branch->parent == NONE ? CALL_TREE_ROOT : branch->parent + 1;
        call_tree_weigh(&tree, call_tree_child(&tree, parent, branch->name),
                        fmax(branch->own_weights[BEFORE], branch->own_weights[AFTER]));
    }
    char *title = command_label(model, first_process(model));
    char *whole = describe_change(comparison, &comparison->whole);
    char *subtitle = text_format("Change in %s %s, %s. Width is the larger of before and after.",
                                 view_names[comparison->view],
                                 measure_noun(comparison->measure, comparison->view), whole);
    put_flame_graph(out, &(struct flame_graph){&tree, title, subtitle, comparison->notices.items,
                                               comparison->notices.count, keys, SHADES, look_of,
                                               (void *)comparison});
    free(subtitle);
    free(whole);
    free(title);
    call_tree_free(&tree);
}
