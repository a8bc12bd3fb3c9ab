// Groups sites by the line that is to blame for them, and finds how each line was mostly reached.
#ifndef HEAPSIEVE_REPORT_ANALYSE_HOTSPOTS_H
#define HEAPSIEVE_REPORT_ANALYSE_HOTSPOTS_H

#include "report/analyse/rank.h"
#include "report/analyse/wrappers.h"

enum { MAX_PATH_FRAMES = 8 };

struct hotspot {
    uint32_t frame;              // or NONE, for sites with no stack
    enum hs_stack_end stack_end; // says why, if so
    struct sums sums;
    uint32_t last_member;
};

// A site, from its hotspot outwards.
struct member {
    struct walk position;
    uint32_t previous; // of the same hotspot, or NONE
    double weight;
    uint32_t site;
};

struct hotspots {
    VECTOR(struct hotspot) list;
    VECTOR(struct member) members;
    struct wrappers wrappers;
    ranking order; // of `list`
};

// The callers of a hotspot, nearest first. The first i + 1 of them bring weights[i] of its weight.
struct call_path {
    size_t count;
    uint32_t frames[MAX_PATH_FRAMES];
    double weights[MAX_PATH_FRAMES];
};

// Numbers the line of a frame, as index_add does. A line has one number wherever it was inlined,
// and in whichever copy of a build. Without a frame, the reason for that is numbered.
bool number_line(struct index *index, const struct model *model, uint32_t frame,
                 enum hs_stack_end stack_end, uint32_t *number);

// Leaves out the sites that have nothing in this view.
struct hotspots hotspots_find(const struct model *model, enum view view,
                              const struct string_pool *alloc_fns);

// The line that would gain most if the true peak was at another moment. It has no members.
struct hotspot hotspots_rival(const struct model *model, const struct hotspots *hotspots);

// Follows the heaviest caller, for as long as it brings most of what is left.
struct call_path hotspot_path(const struct model *model, const struct hotspots *hotspots,
                              const struct hotspot *hotspot);

void hotspots_free(struct hotspots *hotspots);

// Tells functions apart, and unnamed frames by their addresses.
uint64_t function_key(const struct model *model, uint32_t frame);

#endif
