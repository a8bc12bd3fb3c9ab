// A process's timeline, made fit to draw. The library writes a point only at an event, so a long
// gap between two points is a level stretch and then a step, and never a slope.
#ifndef HEAPSIEVE_REPORT_MODEL_CURVE_H
#define HEAPSIEVE_REPORT_MODEL_CURVE_H

#include "report/model/model.h"

// Fills in the curve of the process that is about to join the model, which has its points, parts
// and histories.
void add_curve(const struct model *model, struct process *process);

#endif
