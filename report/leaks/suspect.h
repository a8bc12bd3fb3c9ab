// Memory of one process that may be leaking, and the stacks that allocated it.
#ifndef HEAPSIEVE_REPORT_LEAKS_SUSPECT_H
#define HEAPSIEVE_REPORT_LEAKS_SUSPECT_H

#include "report/analyse/wrappers.h"
#include "report/leaks/evidence.h"

enum suspect_kind {
    SUSPECT_LINE,      // one line that allocates from the heap
    SUSPECT_MAPPING,   // one line that maps memory
    SUSPECT_SCATTERED, // many lines, none of which is a suspect alone
    SUSPECT_OUTSIDE,   // resident memory that is in no live block, and has no stack
    SUSPECT_ALLOCATOR, // likewise, and known to be the allocator's
};

struct stack_share {
    uint32_t site;
    double share; // of the suspect's growth, or else of its bytes
};

struct suspect {
    enum suspect_kind kind;
    uint32_t process;
    VECTOR(struct stack_share) stacks; // the largest first
    size_t shared_lines; // by nearly all of them, from the one to blame outwards; SIZE_MAX for all
    struct sums sums;    // of those stacks. What is not heap is given as live too.
    struct growth growth;
    double most_bytes;           // what it holds, or held before it was freed at exit
    const struct sample *oldest; // or NULL
    bool is_unplaced; // it is neither private memory outside the heap nor known to be free
};

typedef VECTOR(struct suspect) suspect_list;

// For sorting: the gravest suspect first, and the largest share.
int compare_suspects(const void *left, const void *right);
int compare_shares(const void *left, const void *right);

// Of two frames, either of which may be NONE.
bool is_same_line(const struct model *model, uint32_t one, uint32_t other);

// One process under examination.
struct leak_search {
    const struct model *model;
    const struct wrappers *wrappers;
    const struct details_index *details;
    struct run run;
    uint32_t process;
    uint32_t first_part;     // its parts are those from here
    uint32_t end_part;       // up to here
    const bool *is_left_out; // for each of the model's sites
    bool *is_reported;       // for each of its parts
    double *weights;         // likewise: scratch, to tell add_suspect each part's share
    bool needs_stacks;       // memory that has none is left out
    suspect_list *suspects;
};

// Whether a part is neither left out nor in a suspect yet.
bool is_open(const struct leak_search *search, uint32_t part);

// Adds a suspect of those stacks among the parts whose weights sum to more than zero, if there are
// any. Their parts then count as reported, unless it is a mapping.
void add_suspect(struct leak_search *search, enum suspect_kind kind, part_list parts,
                 struct growth growth);

// Parts, in groups that share some lines from the one to blame outwards; SIZE_MAX for whole stacks.
typedef VECTOR(part_list) group_list;
group_list group_parts(const struct leak_search *search, part_list parts, size_t lines);

// The open parts that pass a test, by their lines.
typedef bool part_test(const struct site_part *part);
group_list open_lines(const struct leak_search *search, part_test *test);

void group_list_free(group_list *groups);

#endif
