// The formats of `diff`. Each renders options->comparison.
#ifndef HEAPSIEVE_REPORT_RENDER_DIFF_H
#define HEAPSIEVE_REPORT_RENDER_DIFF_H

#include "report/base/words.h"
#include "report/diff/comparison.h"
#include "report/render/formats.h"

renderer render_diff_text, render_diff_json, render_diff_pprof, render_diff_svg;

// "+1.23 MiB".
struct phrase say_change(enum measure measure, double value);

// The wider side of its interval.
double change_margin(const struct change *change);

// As in "10 MiB to 12 MiB: +2 MiB (+20%) ±300 KiB". The caller frees it.
char *describe_change(const struct comparison *comparison, const struct change *change);

#endif
