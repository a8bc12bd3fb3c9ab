// Says what a profile lacks. Each notice gives the cause, the effect and the remedy.
#ifndef HEAPSIEVE_REPORT_MODEL_NOTICES_H
#define HEAPSIEVE_REPORT_MODEL_NOTICES_H

#include "report/model/model.h"

// Fills model->notices. What holds for several processes is said once, with their number.
void add_notices(struct model *model);

// Adds one more, and frees the text. Returns the model's copy.
const char *add_notice(struct model *model, char *text);

// The notice that the figures begin at an attach, for the caller to free, or NULL if none does.
char *describe_attach(const struct model *model);

// For a format with no headline: that the live or the mapped view counts processes that have ended.
// The caller frees it. NULL if none has, or for another view.
char *describe_ended(const struct model *model, enum view view);

#endif
