// The report of `heapsieve leaks`. Each renders the options' `leaks`.
#ifndef HEAPSIEVE_REPORT_RENDER_LEAKS_H
#define HEAPSIEVE_REPORT_RENDER_LEAKS_H

#include "report/leaks/suspects.h"
#include "report/render/formats.h"

renderer render_leaks_text, render_leaks_json;

// What was found, in a few sentences. The caller frees it.
char *describe_answer(const struct leaks *leaks);

#endif
