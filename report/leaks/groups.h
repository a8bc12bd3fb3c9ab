// Workers that run the same code leak alike. This joins their suspects, for people to read. Each
// process is still judged on its own, and gates never look at groups.
#ifndef HEAPSIEVE_REPORT_LEAKS_GROUPS_H
#define HEAPSIEVE_REPORT_LEAKS_GROUPS_H

#include "report/leaks/leaks.h"

struct suspect_group {
    // The first member, with the stacks and bytes of all, and the rate of those that lived at once.
    struct suspect sum;
    VECTOR(const struct suspect *) members; // of one verdict, one a process, the gravest first
    VECTOR(const struct suspect *) unsure;  // the like of a growing sum elsewhere; not part of it
    size_t ended;                           // how many of the members' processes have
};

typedef VECTOR(struct suspect_group) suspect_groups;

// The gravest first. Every suspect is in one group, and must outlive it.
suspect_groups group_suspects(const struct leaks *leaks);
void suspect_groups_free(suspect_groups *groups);

// Numbers the line of a suspect that has stacks, as index_add does.
uint32_t number_suspect_line(struct index *lines, const struct leaks *leaks,
                             const struct suspect *suspect);

#endif
