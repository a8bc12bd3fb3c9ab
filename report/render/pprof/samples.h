// A profile as pprof sees one: samples, each with a stack of a model, labels and values.
#ifndef HEAPSIEVE_REPORT_RENDER_PPROF_SAMPLES_H
#define HEAPSIEVE_REPORT_RENDER_PPROF_SAMPLES_H

#include "report/model/model.h"

#include <stdio.h>

// The first views are Go's four sample types, in Go's order.
enum { GO_VIEWS = VIEW_LIVE + 1 };

struct pprof_value {
    int64_t objects;
    int64_t bytes;
};

// It wraps around, since a damaged profile may hold any figure.
static inline void pprof_value_add(struct pprof_value *sum, struct pprof_value more) {
    sum->objects = (int64_t)((uint64_t)sum->objects + (uint64_t)more.objects);
    sum->bytes = (int64_t)((uint64_t)sum->bytes + (uint64_t)more.bytes);
}

// A label that is NULL or zero is left out.
struct pprof_sample {
    uint32_t site; // or NONE, for the sum of the stacks that found no room
    uint32_t pid;
    const char *program;
    const char *thread;
    uint64_t started_unix_ns;
    uint64_t block_bytes;
    struct pprof_value values[VIEW_COUNT];
};

struct pprof_profile {
    const struct model *model;
    VECTOR(struct pprof_sample) samples;
    const char *comment; // or NULL; it follows the model's notices
    size_t view_count;
    enum view default_view; // or VIEW_COUNT, which makes pprof take the last
    bool defaults_to_objects;
    bool has_stable_addresses; // each location's is its pprof_address, and not its ELF address
    uint64_t time_unix_ns;
    uint64_t duration_ns; // zero unless the values are changes
};

// What a view's sample types begin with, as in "inuse" for "inuse_space".
const char *pprof_stem(const struct model *model, enum view view);

// When the figures were collected: now if a process is running, or else at the last event of any.
uint64_t pprof_time_unix_ns(const struct model *model);

// A location in a site's stack: a frame with the calls that are inlined there. The last may
// instead stand for missing frames, and its module is then NONE.
typedef VECTOR(struct frame) location_list;

// Replaces the list with the locations of a site or of NONE, innermost first.
void pprof_stack(const struct model *model, uint32_t site, location_list *stack);

// A hash of a location's names. Scrapers tell stacks apart by addresses alone. ELF addresses would
// not do: modules share them, Python has none, and a line has the one that was seen first.
uint64_t pprof_address(const struct model *model, const struct frame *location);

// Writes profile.proto, gzipped. Ids count from one in the order of writing, as Parca demands.
void pprof_write(FILE *out, const struct pprof_profile *profile);

// Writes Go's views in the text of its `debug=1`.
void pprof_write_text(FILE *out, const struct pprof_profile *profile);

#endif
