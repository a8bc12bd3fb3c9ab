// The process's totals over time, in a fixed number of points: when they are all used, close
// neighbours are merged and the period doubles. Also the epochs, which the user's marks close.
//
// Nothing here runs by itself. A point is written by the first event after its period has passed,
// and describes the last event before. Callers hold the recorder's lock.
#ifndef HEAPSIEVE_SAMPLER_RECORD_TIMELINE_H
#define HEAPSIEVE_SAMPLER_RECORD_TIMELINE_H

#include "sampler/record/store.h"

// All zero is empty.
struct hs_timeline_state {
    hs_ref record;
    uint32_t points;
    uint32_t doublings;
    uint32_t epochs;      // closed so far
    uint32_t marks_taken; // from the header's ring
    uint64_t due_ns;
    uint64_t read_ns;     // the latest reading of the resident size
    double grown_bytes;   // a live heap above this calls for another
    double highest_bytes; // live, since the last point
};

// Adds a point with the header's figures, which must still be those of the previous event.
void hs_timeline_add_point(struct hs_timeline_state *timeline, struct hs_store *store,
                           uint64_t now_ns);

// Raises the header's peak_anonymous_bytes, given a resident size and the most that files had in
// it.
void hs_timeline_raise_anonymous(struct hs_store *store, uint64_t resident_bytes,
                                 uint64_t file_bytes);

// Puts the process's resident size in the header.
void hs_timeline_read_resident(struct hs_store *store, uint64_t now_ns);

void hs_timeline_close_epoch(struct hs_timeline_state *timeline, struct hs_store *store,
                             const struct hs_epoch_end *end, uint32_t mark);

// Closes an epoch for each mark that the command has left in the header.
void hs_timeline_take_marks(struct hs_timeline_state *timeline, struct hs_store *store);

#endif
