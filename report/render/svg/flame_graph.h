// Draws a call tree as a still SVG image, with the root on top and the heaviest child on the left.
// The image has no script and refers to no file. Any string may hold any bytes.
#ifndef HEAPSIEVE_REPORT_RENDER_SVG_FLAME_GRAPH_H
#define HEAPSIEVE_REPORT_RENDER_SVG_FLAME_GRAPH_H

#include "report/render/call_tree.h"

#include <stdio.h>

// The strings are allocated or NULL, and put_flame_graph frees them.
struct flame_look {
    uint32_t colour; // 0xRRGGBB, light enough for dark text
    char *figure;    // shown after the name, where there is room
    char *tooltip;   // shown under the whole name
};

struct flame_key {
    uint32_t colour;
    const char *meaning;
};

struct flame_graph {
    const struct call_tree *tree;
    const char *title;
    const char *subtitle;
    const char *const *notes; // paragraphs above the graph
    size_t note_count;
    const struct flame_key *keys; // the legend, on one line
    size_t key_count;

    // Called once for each branch that is wide enough to see.
    struct flame_look (*look)(uint32_t branch, void *context);
    void *context;
};

void put_flame_graph(FILE *out, const struct flame_graph *graph);

#endif
