// What to do about a report that tells too little. Text, the page and the image say the same.
#ifndef HEAPSIEVE_REPORT_RENDER_ADVICE_H
#define HEAPSIEVE_REPORT_RENDER_ADVICE_H

#include "report/model/model.h"

#define FEW_SAMPLES_ADVICE \
    "Few samples. For more, run again with --interval 4K or --interval exact."

// web/advice.js repeats this for the reader's own choice.
bool has_few_samples(const struct model *model, enum view view);

// How to get the view recorded, or NULL if it was.
const char *recording_advice(const struct model *model, enum view view);

// Whether a module's unnamed frames are worth naming, and can be. Python's lines say more than the
// names of its interpreter and extensions would.
bool needs_names(const struct module *module, bool has_python);

// How to name a module's unnamed frames. The caller frees it.
char *naming_advice(const struct module *module);

#endif
