// One profile file, checked and indexed. The parser trusts nothing in its input and makes no
// system call. After it succeeds every index is in range, every string ends in NUL, every sum is
// finite and not negative, and no stack is deeper than HS_MAX_DEPTH.
#ifndef HEAPSIEVE_REPORT_PARSE_PROFILE_H
#define HEAPSIEVE_REPORT_PARSE_PROFILE_H

#include "report/base/memory.h"
#include "report/parse/snapshot_layout.h"

#include <stdbool.h>

// An index that refers to nothing.
#define NONE UINT32_MAX

enum view {
    VIEW_TOTAL,
    VIEW_LIVE,
    VIEW_PEAK,
    VIEW_TEMPORARY,
    VIEW_MAPPED,
    VIEW_MAPPED_PEAK,
    VIEW_COUNT
};

// Such a view is of the program's own mappings, which are all recorded, and not of the heap.
static inline bool is_mapped_view(enum view view) {
    return view >= VIEW_MAPPED;
}

struct profile_module {
    const struct hs_module *record;
    bool has_frames;
    bool is_stored; // a snapshot holds the names that were found for it
    enum symbol_quality stored_quality;
};

struct profile_python_function {
    const char *name;
    const char *file;
};

// Callers come before their callees.
struct profile_frame {
    uint32_t caller;          // or NONE
    uint32_t module;          // or NONE, in Python
    uint32_t python_function; // or NONE
    uint32_t offset;          // from the module's start; in Python, the line or zero
    uint32_t depth;
};

// How far the interval of a peak reaches beyond that of its samples, in bytes or in blocks.
struct peak_margin {
    double excess; // taken off the estimate as bias, and still allowed for in the upper end
    double below;  // since the true peak may have been at another moment
    double above;
};

struct profile_site {
    uint32_t frame; // or NONE
    enum hs_stack_end stack_end;
    const struct hs_thread *thread; // or NULL
    double max_interval_bytes;      // the widest at which it may have been missed
    struct hs_tally views[VIEW_COUNT];
    struct peak_margin peak_bytes;
    struct peak_margin peak_count;
    struct hs_rival rivals[2]; // up to now
    uint64_t changed_ns;
    bool lacks_history;
    const struct hs_history *history; // or NULL
};

struct profile_mapping {
    const struct hs_mapping *record;
    uint32_t site;
};

struct profile_sample {
    const struct hs_sample_record *record;
    uint32_t site; // or NONE, if the record is not in use
};

struct profile_size_class {
    const struct hs_size_class *record;
    uint32_t site; // or NONE
};

// A place in one function, from a snapshot. Each string is an index into the names, or NONE.
struct profile_place {
    uint32_t function;
    uint32_t symbol;
    uint32_t file;
    uint32_t line;
};

struct profile_address {
    uint32_t module;
    uint32_t offset;
    uint32_t first_place; // the innermost
    uint32_t place_count; // at least one
};

typedef VECTOR(uint64_t) word_list;

void words_append(word_list *list, const uint64_t *words, size_t count);

// Its pointers lead into the parsed bytes, which must outlive it.
struct profile {
    struct hs_header header;
    const struct hs_text *command;        // or NULL
    const struct hs_text *shadowing_path; // or NULL
    uint32_t program;                     // a module, or NONE
    VECTOR(struct profile_module) modules;
    VECTOR(struct profile_python_function) python_functions;
    VECTOR(struct profile_frame) frames;
    VECTOR(struct profile_site) sites;
    // The sums in these records are finite, but may be a little below zero.
    VECTOR(const struct hs_thread *) threads;
    VECTOR(struct profile_sample) samples;
    VECTOR(struct profile_size_class) size_classes;
    VECTOR(const struct hs_epoch *) epochs;
    VECTOR(struct profile_mapping) mappings;
    const struct hs_breakdown *breakdown; // or NULL
    const struct hs_timeline *timeline;   // or NULL
    size_t recorded_bytes;                // what the library wrote; a snapshot's own records follow
    VECTOR(void *) widened; // stand in for records that are shorter than their structures

    // Only a snapshot has these.
    int signal;               // that killed the process, or zero
    bool caught_running;      // it was taken while the process ran
    bool is_from_partial_set; // it was taken of a directory, of which a file was left out
    VECTOR(const char *) names;
    VECTOR(struct profile_place) places;
    VECTOR(struct profile_address) addresses;
    word_list scan; // empty unless the process was scanned; not checked here
};

bool is_snapshot(const struct hs_header *header);

// Whether a file's first bytes, however few, are those of a profile or a snapshot.
bool begins_as_profile(const void *bytes, size_t file_bytes);

// Checks the start of a file. Returns NULL, or what is wrong, to follow the file's name; the
// caller frees that. `file_bytes` is the whole file's length, of which `bytes` need hold only
// the header.
char *profile_parse_header(const void *bytes, size_t file_bytes, struct hs_header *header);

// Parses a whole unpacked profile, held in memory aligned to a word. Returns as above. Call
// profile_free whatever the result.
char *profile_parse(const void *bytes, size_t file_bytes, struct profile *profile);

void profile_free(struct profile *profile);

#endif
