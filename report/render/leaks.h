// The report of `heapsieve leaks`. Each renders the options' `leaks`.
#ifndef HEAPSIEVE_REPORT_RENDER_LEAKS_H
#define HEAPSIEVE_REPORT_RENDER_LEAKS_H

#include "report/leaks/leaks.h"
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

// Numbers the line of a suspect that has stacks, as index_add does.
uint32_t number_suspect_line(struct index *lines, const struct leaks *leaks,
                             const struct suspect *suspect);

// Whether a scan found a suspect lost, or what holds it. NULL if there is no scan, or it has no
// say.
char *describe_holders(const struct scan_summary *scan, const struct suspect *suspect);

// What to do about a suspect that has no stack, or NULL.
char *suspect_advice(const struct model *model, const struct suspect *suspect);

#endif
