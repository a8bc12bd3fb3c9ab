#include "report/leaks/overlap.h"

#include <math.h>

#define HANDOVER_SHARE 0.05 // of a worker's life at either end, which it may share with another

static double start_ns(const struct process *process) {
    return (double)process->header.started_unix_ns + HANDOVER_SHARE * (double)process->seen_ns;
}

static double end_ns(const struct process *process) {
    if (process->running || process->caught_running) return INFINITY;
    return (double)process->header.started_unix_ns +
           (1 - HANDOVER_SHARE) * (double)process->seen_ns;
}

double highest_joint_rate(const struct model *model, const double *rates) {
    const struct process *processes = model->processes.items;
    double highest = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        if (rates[i] <= 0) continue;
        double ns = start_ns(&processes[i]), sum = 0;
        for (size_t j = 0; j < model->processes.count; j++)
            if (start_ns(&processes[j]) <= ns && ns <= end_ns(&processes[j])) sum += rates[j];
        highest = fmax(highest, sum);
    }
    return highest;
}
