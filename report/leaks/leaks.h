// Finds what keeps growing, in each process of a model that was loaded with details.
#ifndef HEAPSIEVE_REPORT_LEAKS_LEAKS_H
#define HEAPSIEVE_REPORT_LEAKS_LEAKS_H

#include "report/analyse/site_filter.h"
#include "report/leaks/account.h"
#include "report/leaks/old_samples.h"
#include "report/leaks/suppressions.h"

// One process's part in the like members of struct leaks.
struct examination {
    double least_bytes, least_bytes_per_second, least_outside_bytes;
    const char *blind_spot;
    size_t first_notice, end_notice; // in own_notices
};

// What a notice on one process is about.
enum topic {
    TOPIC_TURNOVER,
    TOPIC_MISSED_FREES,
    TOPIC_STEPS,
    TOPIC_IDLE,
    TOPIC_STOPPED,
    TOPIC_NO_ROOM,
    TOPIC_COUNT
};

struct notice_topic {
    enum topic topic;
    double weight;
};

struct leaks {
    const struct model *model;
    struct wrappers wrappers;
    suspect_list suspects;           // gravest first
    VECTOR(struct account) accounts; // one for each process whose run was long enough to judge
    // The least steady leak that would have been named in every such process.
    double least_bytes;
    double least_bytes_per_second;
    double
        least_outside_bytes; // likewise outside the heap; NAN if the resident size has no history
    const char *blind_spot;  // why a leak may not show, to follow "the profile"; or NULL
    VECTOR(struct examination) examinations; // one for each process
    bool lists_samples;
    old_sample_list samples;            // by process, oldest first
    VECTOR(char *) notices;             // the model's, and then one for each topic
    VECTOR(char *) own_notices;         // of each process in turn
    VECTOR(struct notice_topic) topics; // beside those
    double suppressed_bytes;            // live
    double filtered_bytes;              // likewise
};

struct leak_options {
    struct suppressions suppressions;
    site_filter filter;
    struct string_pool alloc_fns;
    size_t samples; // to list for each process
};

// Stacks that are suppressed or filtered out are never suspects, but still explain growth.
struct leaks leaks_find(const struct model *model, const struct leak_options *options);
void leaks_free(struct leaks *leaks);

// The suspects, account, limits and own notices of one process. The result borrows from `leaks`:
// free only its list of suspects.
struct leaks leaks_of_process(const struct leaks *leaks, uint32_t process);

// Of the suspects that are sure to grow, in the processes that lived at one time.
double growing_bytes_per_second(const struct leaks *leaks);

double sample_age_seconds(const struct model *model, const struct sample *sample);

#endif
