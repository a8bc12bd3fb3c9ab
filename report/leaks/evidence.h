// Gathers what the model holds about a set of one process's parts.
#ifndef HEAPSIEVE_REPORT_LEAKS_EVIDENCE_H
#define HEAPSIEVE_REPORT_LEAKS_EVIDENCE_H

#include "report/leaks/growth.h"

// Each part's objects and size classes, as lists that end in NONE.
struct part_links {
    uint32_t *first_object;
    uint32_t *next_object;
    uint32_t *first_class;
    uint32_t *next_class;
};

struct part_links part_links_new(const struct model *model);
void part_links_free(struct part_links *links);

// The process's times, and no part yet. The caller frees `survivors.items`.
struct evidence evidence_new(const struct process *process);
void evidence_add(struct evidence *evidence, const struct model *model,
                  const struct part_links *links, uint32_t part_index);

#endif
