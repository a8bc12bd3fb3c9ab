#include "report/scan/graph/classes.h"

#include "sampler/format/tally.h"

#include <math.h>
#include <stdlib.h>

// So many are listed by each of these measures, so that no kind crowds out another.
enum { LISTED_CLASSES = 100 };
enum { SMALL_BYTES = 1024 };
enum measure { TYPED_BYTES, UNTYPED_BYTES, BLOCKS, LOST_BYTES, MEASURES };

struct weight {
    double bytes;
    double count;
};

struct class_sum {
    uint32_t type;
    bool is_listed;
    uint64_t size_bytes;
    struct weight all;
    struct weight lost;
    double rank;
};

struct sums {
    struct weight states[BLOCK_STATES];
    struct index keys;
    uint32_t small_classes[SMALL_BYTES]; // by size, the number of each untyped one plus one
    VECTOR(struct class_sum) classes;
};

static void add_weight(struct weight *sum, struct weight term) {
    sum->bytes += term.bytes;
    sum->count += term.count;
}

static struct block_sum rounded(struct weight weight) {
    return (struct block_sum){(uint64_t)round(weight.bytes), (uint64_t)round(weight.count)};
}

static uint32_t class_of(struct sums *sums, uint32_t type, uint64_t size_bytes) {
    bool is_small = !type && size_bytes < SMALL_BYTES;
    if (is_small && sums->small_classes[size_bytes]) return sums->small_classes[size_bytes] - 1;
    uint32_t number;
    if (INDEX_ADD(&sums->keys, &number, type, size_bytes))
        PUSH(sums->classes, (struct class_sum){.type = type, .size_bytes = size_bytes});
    if (is_small) sums->small_classes[size_bytes] = number + 1;
    return number;
}

static void add_block(struct sums *sums, const struct graph *graph, uint32_t block, uint8_t state,
                      struct weight weight) {
    uint32_t type = graph->types[block];
    uint32_t number = class_of(sums, type, type ? 0 : graph->blocks[block].bytes);
    add_weight(&sums->states[state], weight);
    add_weight(&sums->classes.items[number].all, weight);
    if (state == LOST_DIRECTLY || state == LOST_INDIRECTLY)
        add_weight(&sums->classes.items[number].lost, weight);
}

static void add_samples(struct sums *sums, const struct graph *graph, const uint8_t *states) {
    for (size_t i = 0; i < graph->input->sample_count; i++) {
        const struct scanned_sample *sample = &graph->input->samples[i];
        struct hs_tally tally = hs_tally_of(sample->size_bytes, sample->count);
        uint32_t block = graph->sampled_blocks[i];
        if (block != NO_NODE)
            add_block(sums, graph, block, states[block], (struct weight){tally.bytes, tally.count});
    }
}

static double rank_by(const struct class_sum *sum, enum measure measure) {
    if (!sum->type && !sum->size_bytes) return 0; // it would look like the class of the rest
    if (measure == BLOCKS) return sum->all.count;
    if (measure == LOST_BYTES) return sum->lost.bytes;
    return (measure == TYPED_BYTES) == (sum->type != 0) ? sum->all.bytes : 0;
}

static int compare_ranks(const void *left, const void *right) {
    const struct class_sum *a = left, *b = right;
    if (a->rank != b->rank) return COMPARE(b->rank, a->rank);
    return a->type != b->type ? COMPARE(a->type, b->type) : COMPARE(b->size_bytes, a->size_bytes);
}

static void choose_classes(struct sums *sums) {
    struct class_sum *classes = sums->classes.items;
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        for (size_t i = 0; i < sums->classes.count; i++)
            classes[i].rank = rank_by(&classes[i], measure);
        SORT(sums->classes, compare_ranks);
        for (size_t i = 0; i < sums->classes.count && i < LISTED_CLASSES; i++)
            classes[i].is_listed |= classes[i].rank > 0;
    }
    struct class_sum rest = {.is_listed = true};
    for (size_t i = 0; i < sums->classes.count; i++) {
        classes[i].rank = classes[i].all.bytes;
        if (classes[i].is_listed) continue;
        add_weight(&rest.all, classes[i].all);
        add_weight(&rest.lost, classes[i].lost);
    }
    rest.rank = rest.all.bytes;
    if (rest.all.count > 0) PUSH(sums->classes, rest);
    SORT(sums->classes, compare_ranks);
}

void sum_classes(const struct graph *graph, const uint8_t *states, struct findings *findings) {
    struct sums sums = {0};
    sums.classes.items = with_room(NULL, 1, &sums.classes.capacity, sizeof(struct class_sum));
    if (graph->input->heap->has_every_block)
        for (uint32_t block = 0; block < graph->block_count; block++)
            add_block(&sums, graph, block, states[block],
                      (struct weight){(double)graph->blocks[block].bytes, 1});
    else
        add_samples(&sums, graph, states);
    for (size_t i = 0; i < BLOCK_STATES; i++) findings->states[i] = rounded(sums.states[i]);
    choose_classes(&sums);
    for (size_t i = 0; i < sums.classes.count; i++) {
        const struct class_sum *sum = &sums.classes.items[i];
        if (sum->is_listed)
            PUSH(findings->classes,
                 (struct block_class){type_name(graph, sum->type, findings), sum->size_bytes,
                                      rounded(sum->all), rounded(sum->lost)});
    }
    index_free(&sums.keys);
    free(sums.classes.items);
}
