#include "report/analyse/pools.h"

#include "report/analyse/hotspots.h"
#include "report/analyse/wrappers.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/labels.h"
#include "report/model/notices.h"
#include "report/model/short_name.h"

#include <stdlib.h>
#include <string.h>

enum {
    MANY_CALLERS = 8,
    // An address says so little that fewer will do, and fewer still if they have names.
    MANY_CALLERS_OF_ADDRESS = 4,
    MANY_NAMED_CALLERS_OF_ADDRESS = 2,
    MAX_LAYERS = 5, // from the call of malloc to the pool's entry
    MAX_POOLS = 3,  // in each model
    MIN_CHUNK_BYTES = 4096,
};

#define MOST 0.5
#define NEARLY_ALL 0.9

// A site, at some position in its stack.
struct place {
    struct walk walk;
    const struct hs_tally *tally;
};
typedef VECTOR(struct place) place_list;

// What the places are at.
struct spread {
    size_t functions, named_functions;
    uint32_t heaviest; // a frame, or NONE
    double bytes, heaviest_bytes, heaviest_blocks;
};

struct pool {
    const struct model *model;
    uint32_t layers[MAX_LAYERS]; // frames, innermost first
    size_t layer_count;
    size_t callers;
    double bytes;
    enum view view;
};

static struct spread spread_of(const struct model *model, const place_list *places) {
    struct spread spread = {.heaviest = NONE};
    struct index functions = {0};
    struct hs_tally *sums = zeroed(places->count, sizeof *sums);
    for (size_t i = 0; i < places->count; i++) {
        const struct place *place = &places->items[i];
        uint32_t frame = place->walk.frame, number;
        spread.bytes += place->tally->bytes;
        if (frame == NONE) continue;
        if (INDEX_ADD(&functions, &number, function_key(model, frame)))
            spread.named_functions += model->frames.items[frame].function != NULL;
        sums[number].bytes += place->tally->bytes;
        sums[number].count += place->tally->count;
        if (sums[number].bytes <= spread.heaviest_bytes) continue;
        spread.heaviest = frame;
        spread.heaviest_bytes = sums[number].bytes;
        spread.heaviest_blocks = sums[number].count;
    }
    spread.functions = functions.count;
    index_free(&functions);
    free(sums);
    return spread;
}

// Keeps the places that are in the function of a frame, and moves them to its callers.
static void step_out(const struct wrappers *wrappers, place_list *places, uint32_t frame) {
    size_t kept = 0;
    for (size_t i = 0; i < places->count; i++) {
        struct place place = places->items[i];
        if (place.walk.frame == NONE ||
            function_key(wrappers->model, place.walk.frame) != function_key(wrappers->model, frame))
            continue;
        place.walk = informative_caller(wrappers, place.walk);
        places->items[kept++] = place;
    }
    places->count = kept;
}

static bool are_many(const struct frame *callee, struct spread callers) {
    if (callee->function) return callers.functions >= MANY_CALLERS;
    return callers.functions >= MANY_CALLERS_OF_ADDRESS ||
           callers.named_functions >= MANY_NAMED_CALLERS_OF_ADDRESS;
}

static bool may_be_layer(const struct frame *frame) {
    static const char *const words[] = {"alloc", "pool", "arena", "slab", "chunk"};
    if (!frame->function) return true;
    char *name = short_name(frame->function);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(words); i++) found |= strcasestr(name, words[i]) != NULL;
    free(name);
    return found;
}

// A pool often takes its chunks in a helper, which only its entry calls.
static bool find_entry(const struct wrappers *wrappers, place_list *places, struct spread blamed,
                       struct pool *pool) {
    const struct frame *frames = wrappers->model->frames.items;
    bool takes_chunks = blamed.heaviest_bytes >= MIN_CHUNK_BYTES * blamed.heaviest_blocks;
    for (uint32_t frame = blamed.heaviest; pool->layer_count < MAX_LAYERS;) {
        pool->layers[pool->layer_count++] = frame;
        step_out(wrappers, places, frame);
        struct spread callers = spread_of(wrappers->model, places);
        pool->callers = callers.functions;
        if (are_many(&frames[frame], callers)) return true;
        if (!takes_chunks || callers.heaviest_bytes <= NEARLY_ALL * callers.bytes) return false;
        const struct frame *caller = &frames[callers.heaviest];
        if (caller->module != frames[frame].module || !may_be_layer(caller)) return false;
        frame = callers.heaviest;
    }
    return false;
}

// What a script's function allocates is its own.
static bool may_be_pool(const struct model *model, const struct frame *frame) {
    return !frame->is_pool && !frame->is_python && model->modules.items[frame->module].path;
}

// Callers count whether or not they have anything in the view.
static bool find_pool(const struct wrappers *wrappers, enum view view, struct pool *pool) {
    const struct model *model = wrappers->model;
    place_list places = {0};
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        if (site->sums.views[VIEW_TOTAL].bytes > 0)
            PUSH(places,
                 (struct place){blamed_position(wrappers, site->node), &site->sums.views[view]});
    }
    struct spread blamed = spread_of(model, &places);
    *pool = (struct pool){.model = model, .bytes = blamed.heaviest_bytes, .view = view};
    bool found = blamed.heaviest_bytes > MOST * blamed.bytes &&
                 may_be_pool(model, &model->frames.items[blamed.heaviest]) &&
                 find_entry(wrappers, &places, blamed, pool);
    free(places.items);
    return found;
}

static bool is_same_build(const struct module *a, const struct module *b) {
    return a == b || (a->build_id && b->build_id && strcmp(a->build_id, b->build_id) == 0);
}

// An address means nothing in another build.
static bool can_find_in(const struct pool *pool, const struct model *model) {
    for (size_t i = 0; i < pool->layer_count; i++) {
        const struct frame *layer = &pool->model->frames.items[pool->layers[i]];
        bool is_known = layer->function;
        for (size_t j = 0; !is_known && j < model->modules.count; j++)
            is_known =
                is_same_build(&pool->model->modules.items[layer->module], &model->modules.items[j]);
        if (!is_known) return false;
    }
    return true;
}

static void mark(const struct pool *pool, struct model *model) {
    for (size_t i = 0; i < pool->layer_count; i++) {
        const struct frame *layer = &pool->model->frames.items[pool->layers[i]];
        for (size_t j = 0; j < model->frames.count; j++) {
            struct frame *frame = &model->frames.items[j];
            if (layer->function)
                frame->is_pool |= frame->function && strcmp(frame->function, layer->function) == 0;
            else
                frame->is_pool |= frame->address == layer->address &&
                                  is_same_build(&pool->model->modules.items[layer->module],
                                                &model->modules.items[frame->module]);
        }
    }
}

static void describe(const struct pool *pool, char **text) {
    const struct model *model = pool->model;
    for (size_t i = 0; i < pool->layer_count; i++) {
        char *name = frame_name(model, &model->frames.items[pool->layers[i]]);
        text_append(text, "%s%s", i ? " < " : *text ? " " : "", name);
        free(name);
    }
    text_append(text, " has %s of the %s and %zu callers, so it was taken for a pool allocator.",
                say_percent(pool->bytes, model->sums.views[pool->view].bytes).text,
                pool->view == VIEW_PEAK ? "peak" : "allocated bytes", pool->callers);
}

// The choice does not depend on the view that is shown.
static bool mark_next(struct model *models, size_t count, const struct model *model,
                      const struct string_pool *alloc_fns, char **text) {
    struct wrappers wrappers = wrappers_new(model, alloc_fns);
    struct pool pool;
    bool found = find_pool(&wrappers, VIEW_TOTAL, &pool) || find_pool(&wrappers, VIEW_PEAK, &pool);
    wrappers_free(&wrappers);
    for (size_t i = 0; found && i < count; i++) found = can_find_in(&pool, &models[i]);
    for (size_t i = 0; found && i < count; i++) mark(&pool, &models[i]);
    if (found) describe(&pool, text);
    return found;
}

char *mark_pools(struct model *models, size_t count, const struct string_pool *alloc_fns) {
    char *text = NULL;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < models[i].frames.count; j++)
            models[i].frames.items[j].is_pool = false;
    for (size_t i = 0; i < count; i++)
        for (int pools = 0; pools < MAX_POOLS; pools++)
            if (!mark_next(models, count, &models[i], alloc_fns, &text)) break;
    if (text)
        text_append(&text, " Its callers are blamed instead. To undo that, read the profile with "
                           "--blame-pools.");
    return text;
}

void pass_over_pools(struct model *model, const struct string_pool *alloc_fns) {
    char *notice = mark_pools(model, 1, alloc_fns);
    if (notice) add_notice(model, notice);
}
