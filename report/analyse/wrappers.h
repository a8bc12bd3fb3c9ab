// Finds the frame to blame for an allocation: the first that is not a mere wrapper of malloc.
#ifndef HEAPSIEVE_REPORT_ANALYSE_WRAPPERS_H
#define HEAPSIEVE_REPORT_ANALYSE_WRAPPERS_H

#include "report/model/model.h"

struct wrappers {
    const struct model *model;
    const struct string_pool *patterns; // the user's own, or NULL
    uint8_t *kinds;                     // of each frame, once asked
    uint8_t *python_ranks;              // likewise
    bool *is_program;                   // for each module
};

struct wrappers wrappers_new(const struct model *model, const struct string_pool *patterns);

// The position to blame in the stack of a node. If all are wrappers, that is the innermost.
struct walk blamed_position(const struct wrappers *wrappers, uint32_t node);

// The next caller that is no wrapper. The code that starts a program or a thread ends the stack.
struct walk next_caller(const struct wrappers *wrappers, struct walk walk);

// Likewise, but also past a function's calls to itself.
struct walk informative_caller(const struct wrappers *wrappers, struct walk walk);

// Whether a frame is a wrapper wherever it stands, and whether it starts a program or a thread.
bool is_wrapper_frame(const struct wrappers *wrappers, uint32_t frame);
bool is_start_frame(const struct wrappers *wrappers, uint32_t frame);

// Complains of each pattern that matches no frame in any of the models.
void warn_of_unused_patterns(const struct model *models, size_t count,
                             const struct string_pool *patterns);

void wrappers_free(struct wrappers *wrappers);

#endif
