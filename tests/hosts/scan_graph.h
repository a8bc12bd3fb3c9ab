// A seeded random graph with cycles and interior pointers, and the truth about it by brute force.
// It holds no addresses. Its nodes are the blocks and then the roots.
#ifndef HEAPSIEVE_TESTS_HOSTS_SCAN_GRAPH_H
#define HEAPSIEVE_TESTS_HOSTS_SCAN_GRAPH_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MOST_BLOCKS = 40000, ROOTS = 8, SLOTS = 3, NOTHING = -1 };

struct model {
    uint64_t state;
    int count;
    int sizes[MOST_BLOCKS];                  // each as much as glibc makes usable
    int targets[MOST_BLOCKS + ROOTS][SLOTS]; // or NOTHING
    int offsets[MOST_BLOCKS + ROOTS][SLOTS]; // into the target
    bool is_reached[MOST_BLOCKS + ROOTS];
    int queue[MOST_BLOCKS + ROOTS];
};

static inline int draw(struct model *model, int limit) {
    uint64_t z = model->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (int)((z >> 33) % (uint64_t)limit);
}

// Most pointers lead nearby, which makes deep trees of dominators and many islands.
static inline void make_model(struct model *model, int seed, int most_blocks) {
    model->state = (uint64_t)seed << 32;
    int count = model->count = 1 + draw(model, most_blocks);
    int percent = 35 + draw(model, 65), reach = 2 + draw(model, 12), far = 1 << draw(model, 12);
    for (int i = 0; i < count; i++)
        model->sizes[i] = 24 + 16 * draw(model, draw(model, 20) ? 8 : 200);
    for (int node = 0; node < count + ROOTS; node++)
        for (int slot = 0; slot < SLOTS; slot++) {
            bool is_far = node >= count || draw(model, far) == 0;
            int near = (node + 4 * count + draw(model, reach + 3) - 3) % count;
            int target = is_far ? draw(model, count) : near;
            model->targets[node][slot] = draw(model, 100) < percent ? target : NOTHING;
            model->offsets[node][slot] = draw(model, 3) ? 0 : draw(model, model->sizes[target]);
        }
}

// Marks what the roots reach if one node is taken away, and returns its bytes.
static inline long reach_without(struct model *model, int absent) {
    memset(model->is_reached, 0, (size_t)model->count);
    int length = 0;
    long bytes = 0;
    for (int root = model->count; root < model->count + ROOTS; root++)
        if (root != absent) model->queue[length++] = root;
    for (int i = 0; i < length; i++)
        for (int slot = 0; slot < SLOTS; slot++) {
            int target = model->targets[model->queue[i]][slot];
            if (target == NOTHING || target == absent || model->is_reached[target]) continue;
            model->is_reached[target] = true;
            model->queue[length++] = target;
            bytes += model->sizes[target];
        }
    return bytes;
}

// Slots lie in a block's first, second and last words.
static inline int word_of_slot(const struct model *model, int node, int slot) {
    return slot == SLOTS - 1 && node < model->count ? model->sizes[node] / 8 - 1 : slot;
}

#endif
