// What every format renders: the sum of one or more profiles, with names. It refers to no file.
// Equal strings in it are equal pointers, and none has been made safe to print.
#ifndef HEAPSIEVE_REPORT_MODEL_MODEL_H
#define HEAPSIEVE_REPORT_MODEL_MODEL_H

#include "report/base/index.h"
#include "report/base/measure.h"
#include "report/parse/profile.h"
#include "report/symbolize/symbolizer.h"

extern const char *const view_names[VIEW_COUNT];
extern const char *const measure_names[MEASURES];

// One build of one file, wherever and however often it was loaded. For Python's frames it is an
// installed package, or else a source file, and has nothing but a path.
struct module {
    const char *path;     // NULL for code outside any file
    const char *build_id; // in hexadecimal, or NULL
    uint64_t start;       // as an ELF address
    uint64_t end;
    bool has_frames; // `quality` is known only if so
    enum symbol_quality quality;
    const char *lines_problem; // as the symbolizer's
    bool is_interpreter;       // all of it is Python's own native code
    bool runs_python;          // the interpreter's loop is in it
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
    bool is_pool;     // only mark_pools sets it
    bool is_python;   // it then has a function, and no symbol or address
};

// Stacks form a tree, with a node for each call that was not inlined.
struct node {
    uint32_t caller;     // a node, or NONE
    uint32_t frame;      // the innermost at this call
    bool has_python;     // in its frame or a caller's
    bool is_interpreter; // its frame is native code of Python itself
};

struct sums {
    struct hs_tally views[VIEW_COUNT];
    struct peak_margin peak_bytes;
    struct peak_margin peak_count;
    double max_interval_bytes;
    bool is_whole; // of a process, with the sites that no sample hit; its peak is of any moment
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
    uint64_t changed_ns; // when its live sums last did
    uint32_t history;    // or NONE; live_at reads it
    bool lacks_history;
};

// A sampled block that is live.
struct sample {
    uint32_t part;
    float count;      // the blocks that it stands for
    float heap_bytes; // live in its process at its birth
    uint64_t address;
    uint64_t size_bytes;
    uint64_t born_ns;
    uint64_t position; // the bytes that its process had allocated by then
};

// The blocks of one hs_size_class_of in one part.
struct size_class {
    uint32_t part; // or NONE, for those that the profile had no room to tell apart
    uint32_t process;
    uint32_t size_class;
    struct hs_tally total;
    double freed_bytes[HS_LIFETIME_CLASSES]; // by hs_lifetime_class_of
    uint64_t longest_life_ns; // of a sample that was freed; zero if that was not recorded
};

// All the threads that bore one name.
struct thread {
    const char *name; // empty for the names past the limit
    uint32_t threads;
    uint64_t allocated_bytes;
};

// It runs from the previous one's end, or from the start. The figures are as of its end.
struct epoch {
    const char *name;
    uint32_t order; // in the file
    uint32_t mark;  // as in hs_epoch
    uint64_t end_ns;
    uint64_t allocated_bytes; // since the process began
    double live_bytes;
    double live_variance;
};

// Anonymous memory that a process mapped itself, or reserved.
struct mapping {
    uint32_t process;
    uint64_t start;
    uint64_t bytes;
    uint32_t part;    // or NONE, for a reservation
    uint64_t born_ns; // zero if that was not recorded
};

// A process's resident memory at its largest, files apart. All zero if that was never read.
struct footprint {
    double bytes;
    double older_bytes;   // what it had before an attach, which may be heap or not
    double outside_bytes; // at least this much was not the heap's; zero if that is little
    double unseen_bytes;  // nor in recorded mappings; zero unless that is most of the whole
};

struct process {
    const char *path; // of its profile
    struct hs_header header;
    uint32_t outer_pid; // ours for it, if it runs in a container and has another there; else zero
    bool running;
    bool caught_running; // a snapshot was taken while it ran, so how it ended is not known
    int signal;          // that killed it, or zero if none is known
    VECTOR(const char *) command;
    uint32_t program;           // a module, or NONE
    const char *shadowing_path; // or NULL
    uint64_t thread_count;      // those that have ended included
    struct sums sums;
    struct footprint footprint;
    uint32_t *sites; // the model's for each of its profile's, or NONE
    size_t site_count;
    word_list scan; // as in its profile

    // Only model_load_detailed fills in the rest.
    uint64_t seen_ns;  // its age when read if it is running, or else that of its last event
    uint32_t live_pid; // as in profile_file
    bool has_breakdown;
    struct hs_breakdown breakdown;
    VECTOR(struct thread) threads;
    VECTOR(struct hs_point) points; // in order of time, up to the header's totals; never empty
    VECTOR(struct hs_point) curve;  // the same, with the ends of the level stretches between them
    VECTOR(struct epoch) epochs;    // the closed ones in order of time, pending marks included
};

struct model {
    VECTOR(struct process) processes; // never empty
    VECTOR(struct module) modules;
    VECTOR(struct frame) frames;
    VECTOR(struct node) nodes;
    VECTOR(struct site) sites;
    VECTOR(struct site_part) parts;
    VECTOR(const char *) notices;
    struct sums sums;      // with several processes, its peak is a sum of peaks
    struct sums undecided; // of the stacks that --focus left out, but that were cut short
    uint64_t allocated_bytes;
    uint64_t samples;
    uint64_t dropped_samples;
    bool is_filtered;     // it lacks some stacks, which counted figures and timelines still include
    enum measure measure; // by which it is ranked, drawn and gated
    bool shows_interpreter; // walks take in its frames
    bool lacks_profiles;    // a file that could not be read was left out
    struct string_pool strings;

    // Only model_load_detailed fills these in. Like the parts, each is in the order of processes.
    VECTOR(struct sample) live_samples;
    VECTOR(struct mapping) mappings;
    VECTOR(struct size_class) size_classes;
    VECTOR(struct hs_history) histories;
};

struct sums sums_of_site(const struct profile_site *site);
void sums_add(struct sums *sums, const struct sums *more);
struct interval sums_interval(const struct sums *sums, enum view view);
struct interval sums_count_interval(const struct sums *sums, enum view view);

// A view as it was sampled, before a peak's bias was taken out. Its variances belong to this.
struct hs_tally sampled_tally(const struct sums *sums, enum view view);

// A tally's sum and its variance, in one measure.
double tally_value(const struct hs_tally *tally, enum measure measure);
double tally_variance(const struct hs_tally *tally, enum measure measure);

// A view of some sums in the model's measure, without its interval and with it.
double weight_of(const struct model *model, const struct sums *sums, enum view view);
struct quantity quantity_of(const struct model *model, const struct sums *sums, enum view view);

// What a view's figures are of: "bytes", "allocations", "blocks" or "ranges".
const char *measure_noun(enum measure measure, enum view view);

// The model's site for one of the process's profile, or NONE.
uint32_t site_in_model(const struct process *process, uint32_t profile_site);

// Whether a profile is from the first release, which kept the mappings' peak without its sites.
bool lacks_mapped_peak(const struct model *model);

// Its heap's peak and its memory outside the heap, by which processes are compared. A filter leaves
// only the first.
double process_bytes(const struct model *model, const struct process *process);

// The process that started first, and the one with the most process_bytes.
const struct process *first_process(const struct model *model);
const struct process *largest_process(const struct model *model);

// Whether it ended by a call of exit or its kin, and not by exec or a signal.
bool has_exited(const struct process *process);

// Whether its profile began at an attach, or at a later fork, and so lacks the older blocks.
bool is_attached(const struct process *process);
bool is_detached(const struct process *process);

// Whether its profile had come to an end when it was read, or when its snapshot was taken.
bool has_ended(const struct process *process);

// The processes that have ended, or the others.
struct process_set {
    size_t count;
    struct sums sums;
};
struct process_set processes_that(const struct model *model, bool have_ended);

// The pid to give to kill or to heapsieve: the outer one, if it has two.
uint32_t process_pid(const struct process *process);

// Whether either of its pids is this.
bool answers_to(const struct process *process, uint32_t pid);

// A short name for the process's program.
const char *process_name(const struct model *model, const struct process *process);

// The same, from the first word of its command and its executable's path. Either may be NULL.
const char *program_name(const char *first, const char *path);

// A position in a stack, inlined frames included. It has left the stack when `frame` is NONE:
//     for (struct walk w = walk_from(model, site->node); w.frame != NONE; walk_out(model, &w))
// Where Python's frames tell what the interpreter was doing, a walk leaves out its native ones.
struct walk {
    uint32_t node;
    uint32_t frame;
};
struct walk walk_from(const struct model *model, uint32_t node);
void walk_out(const struct model *model, struct walk *walk);

// The same, with every frame.
struct walk whole_walk_from(const struct model *model, uint32_t node);
void whole_walk_out(const struct model *model, struct walk *walk);

void model_free(struct model *model);

#endif
