// Adds up the rates of processes, but only of those that lived at the same time.
#ifndef HEAPSIEVE_REPORT_LEAKS_OVERLAP_H
#define HEAPSIEVE_REPORT_LEAKS_OVERLAP_H

#include "report/model/model.h"

// Given a rate for each of the model's processes, returns their highest sum at any one time.
double highest_joint_rate(const struct model *model, const double *rates);

#endif
