// What the formats call things that have no name of their own, and how they round.
#ifndef HEAPSIEVE_REPORT_MODEL_LABELS_H
#define HEAPSIEVE_REPORT_MODEL_LABELS_H

#include "report/base/words.h"
#include "report/model/model.h"

// The function, or else "module+0xADDRESS". The caller frees it.
char *frame_label(const struct model *model, const struct frame *frame);

// Likewise, with the function's short name.
char *frame_name(const struct model *model, const struct frame *frame);

// That name, printable and in at most `columns`. It loses its outer scopes first.
char *fitted_name(const struct model *model, const struct frame *frame, size_t columns);

// The name and the place. Where both cannot fit, a part of the name is kept all the same.
char *fitted_frame(const struct model *model, const struct frame *frame, size_t columns);

// "file.c:12", or else the module of a named function, or else nothing. The caller frees it.
char *frame_place(const struct model *model, const struct frame *frame);

// What stands for the missing outer frames of a stack, or NULL if it lacks none.
const char *stack_end_label(enum hs_stack_end end, bool has_frames);

// The process's command as a shell would take it. The caller frees it.
char *command_label(const struct model *model, const struct process *process);

// "4242", or "4242 (7 in its container)". The numbers are as in proc_outer_pid.
struct phrase say_pids(uint32_t own_pid, uint32_t outer_pid);
struct phrase say_pid(const struct process *process);

// Rounds one of a series so that the rounded series keeps its sum. `carry` starts at zero.
uint64_t round_carrying(double value, double *carry);

// Adds what a count is of, as in "12k blocks". Bytes have their unit already.
struct phrase with_noun(const struct model *model, enum view view, struct phrase figure);

#endif
