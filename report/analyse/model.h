// What every format renders: the sum of one or more profiles, with names. It refers to no file.
// Equal strings in it are equal pointers, and none has been made safe to print.
#ifndef HEAPSIEVE_REPORT_ANALYSE_MODEL_H
#define HEAPSIEVE_REPORT_ANALYSE_MODEL_H

#include "report/analyse/interval.h"
#include "report/base/index.h"
#include "report/load/profile.h"
#include "report/symbolize/symbolizer.h"

extern const char *const view_names[VIEW_COUNT];

// One build of one file, wherever and however often it was loaded.
struct module {
    const char *path;     // NULL for code outside any file
    const char *build_id; // in hexadecimal, or NULL
    uint64_t start;       // as an ELF address
    uint64_t end;
    bool has_frames; // `quality` is known only if so
    enum symbol_quality quality;
};

// A place in one function. What is unknown is NULL or zero.
struct frame {
    const char *function;
    const char *symbol; // the function as the linker knows it
    const char *file;
    uint32_t line;
    uint32_t inlined_into; // a frame, or NONE
    uint32_t module;
    uint64_t address; // in the ELF file; of several with the same names, the first seen
};

// Stacks form a tree, with a node for each call that was not inlined.
struct node {
    uint32_t caller; // a node, or NONE
    uint32_t frame;  // the innermost at this call
};

struct sums {
    struct hs_tally views[VIEW_COUNT];
    double max_interval_bytes;
};

// One stack, in all threads and processes.
struct site {
    uint32_t node; // or NONE
    enum hs_stack_end stack_end;
    struct sums sums;
};

// The part of a site that is from the threads of one name in one process.
struct site_part {
    uint32_t site;
    uint32_t process;
    const char *thread; // or NULL
    struct sums sums;
};

struct process {
    const char *path; // of its profile
    struct hs_header header;
    bool running;
    bool caught_running; // a snapshot was taken while it ran, so how it ended is not known
    int signal;          // that killed it, or zero if none is known
    VECTOR(const char *) command;
    uint32_t program;           // a module, or NONE
    const char *shadowing_path; // or NULL
    struct sums sums;
};

struct model {
    VECTOR(struct process) processes; // never empty
    VECTOR(struct module) modules;
    VECTOR(struct frame) frames;
    VECTOR(struct node) nodes;
    VECTOR(struct site) sites;
    VECTOR(struct site_part) parts;
    VECTOR(const char *) notices;
    struct sums sums; // with several processes, its peak is a sum of peaks
    uint64_t allocated_bytes;
    uint64_t samples;
    uint64_t dropped_samples;
    struct string_pool strings;
};

void sums_add(struct sums *sums, const struct sums *more);
struct interval sums_interval(const struct sums *sums, enum view view);

// The process that started first, and the one with the highest peak.
const struct process *first_process(const struct model *model);
const struct process *largest_process(const struct model *model);

// A short name for the process's program.
const char *process_name(const struct model *model, const struct process *process);

// A position in a stack, inlined frames included. It has left the stack when `frame` is NONE:
//     for (struct walk w = walk_from(model, site->node); w.frame != NONE; walk_out(model, &w))
struct walk {
    uint32_t node;
    uint32_t frame;
};
struct walk walk_from(const struct model *model, uint32_t node);
void walk_out(const struct model *model, struct walk *walk);

void model_free(struct model *model);

#endif
