// Where one process's resident memory is. The parts that are known add up to the whole, and none is
// negative: whatever had to give way for that has a note.
#ifndef HEAPSIEVE_REPORT_ANALYSE_RESIDENT_H
#define HEAPSIEVE_REPORT_ANALYSE_RESIDENT_H

#include "report/model/model.h"

enum resident_source {
    RESIDENT_UNKNOWN,
    RESIDENT_TOTALS, // the library's last reading, which tells only files from the rest
    RESIDENT_AT_EXIT,
    RESIDENT_NOW,
};

enum resident_part {
    PART_LIVE,
    PART_FREE,
    PART_MAPPINGS,
    PART_FILES,
    PART_STACKS,
    PART_PROFILER,
    PART_REMAINDER,
    PART_COUNT,
};

struct resident {
    enum resident_source source;
    uint64_t ns;     // when it was read
    uint64_t age_ns; // from then to when the process was last seen
    double bytes;
    double parts[PART_COUNT];      // NAN if unknown, and then within the remainder
    struct interval live_interval; // the allocator's free bytes are off by as much the other way
    bool are_mappings_recorded;    // else they are all that is anonymous and has no other owner
    const char *remainder;         // what it holds

    // Not resident. NAN if unknown.
    double absent_live_bytes;
    double given_back_bytes;
    double swapped_bytes;

    VECTOR(char *) notes;
};

// The model must be detailed. A running process is read through /proc, without its help.
struct resident resident_of(const struct model *model, const struct process *process);
void resident_free(struct resident *resident);

#endif
