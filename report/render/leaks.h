// The report of `heapsieve leaks`. Each renders the options' `leaks`.
#ifndef HEAPSIEVE_REPORT_RENDER_LEAKS_H
#define HEAPSIEVE_REPORT_RENDER_LEAKS_H

#include "report/leaks/groups.h"
#include "report/render/formats.h"

renderer render_leaks_text, render_leaks_json;

// What text and the page say. The caller frees each `char *`.

// What was found, in a few sentences.
char *describe_answer(const struct leaks *leaks);

// Where memory changed in the process in which it grew most, or NULL if none was judged.
char *describe_account(const struct leaks *leaks);

const char *verdict_label(enum verdict verdict);

// What a suspect is, or NULL if it is one line.
const char *suspect_title(const struct suspect *suspect);

// Whose a suspect is, as in "in 8 processes (2 ended), most in pid 7". NULL if there is only one.
char *describe_workers(const struct model *model, const struct suspect_group *group);

// "holds", or "held" if its processes have ended, or the like for a mapping.
const char *holding_verb(const struct suspect_group *group);

// Whether a scan found a suspect lost, or what holds it. NULL if there is no scan, or it has no
// say.
char *describe_holders(const struct scan_summary *scan, const struct suspect *suspect);

// What to do about a suspect that has no stack, or NULL.
char *suspect_advice(const struct model *model, const struct suspect *suspect);

#endif
