// What changed between two models in one view. Every format of `diff` renders this.
#ifndef HEAPSIEVE_REPORT_DIFF_COMPARISON_H
#define HEAPSIEVE_REPORT_DIFF_COMPARISON_H

#include "report/base/words.h"
#include "report/diff/renames.h"

// A sequence of names: its parent's, then its own. Parents come before their children.
struct branch {
    const char *name;
    const char *file;     // its source, or NULL
    uint32_t parent;      // or NONE
    uint32_t lead;        // the child with most of its change, or NONE
    struct change change; // with its children's
    double own_weights[SIDES];
    double mean_bytes[SIDES]; // with its children's, whatever the measure
    struct hs_tally seen;     // likewise, as sampled in all runs of both sides
};

struct name_tree {
    VECTOR(struct branch) branches;
    struct index index;
};

struct comparison {
    const struct model *models; // one for each side
    enum view view;
    enum measure measure; // of the models, and of every change but `whole_bytes`
    struct runs runs[SIDES];
    rename_list renames;
    struct change whole;
    struct change whole_bytes;
    struct change overlap;   // as overlap_change gives it; all zero unless `whole` sums peaks
    const char *new_failure; // as describe_new_failure gives it, or NULL
    struct name_tree stacks; // from the outermost function in
    struct name_tree blame;  // from the function to blame out, for a few callers
    VECTOR(const struct branch *) sites; // the roots of `blame`: real changes first, then by size
    VECTOR(const char *) notices;
    struct string_pool strings;
};

// The models must have one measure, and outlive the result. `alloc_fns` is as for wrappers_new.
struct comparison compare_models(const struct model models[SIDES], enum view view,
                                 const struct string_pool *alloc_fns);

// The next caller through which most of a site's change came, or NULL.
const struct branch *leading_caller(const struct comparison *comparison,
                                    const struct branch *branch);

// The name that a branch's function had before, or NULL if it kept its name.
const char *former_name(const struct comparison *comparison, const struct branch *branch);

// As in "1.23 MiB" or "12.3k allocations".
struct phrase say_compared(const struct comparison *comparison, double value);

void comparison_free(struct comparison *comparison);

#endif
