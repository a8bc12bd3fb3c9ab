// Finds the stacks that keep growing, in each process of a model that was loaded with details.
#ifndef HEAPSIEVE_REPORT_LEAKS_SUSPECTS_H
#define HEAPSIEVE_REPORT_LEAKS_SUSPECTS_H

#include "report/analyse/wrappers.h"
#include "report/leaks/growth.h"
#include "report/leaks/old_objects.h"
#include "report/leaks/suppressions.h"

// One stack, or several that share their inner frames and show growth only together.
struct suspect {
    uint32_t process;
    uint32_t site;   // the first of them
    uint32_t stacks; // how many
    size_t depth;    // frames that they share, from the innermost; SIZE_MAX for all
    struct sums sums;
    struct growth growth;
    const struct object *oldest; // or NULL
};

struct leaks {
    const struct model *model;
    struct wrappers wrappers;
    VECTOR(struct suspect) suspects; // gravest first
    bool lists_objects;
    old_object_list objects; // by process, oldest first
    VECTOR(char *) notices;
    size_t judged_processes; // the others were too short
    double suppressed_bytes;
};

struct leak_options {
    struct suppressions suppressions;
    struct string_pool alloc_fns;
    size_t objects; // to keep for each process
};

struct leaks leaks_find(const struct model *model, const struct leak_options *options);
void leaks_free(struct leaks *leaks);

double object_age_seconds(const struct model *model, const struct object *object);

#endif
