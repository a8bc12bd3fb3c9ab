// The section of `stats` that says where resident memory is. The model must be detailed.
#ifndef HEAPSIEVE_REPORT_RENDER_RESIDENT_H
#define HEAPSIEVE_REPORT_RENDER_RESIDENT_H

#include "report/model/model.h"
#include "report/render/text/page.h"

void put_resident_text(struct page *page, const struct model *model, const struct process *process);

// A member, after a comma. It is null if resident memory was never read.
void put_resident_json(FILE *out, const struct model *model, const struct process *process);

#endif
