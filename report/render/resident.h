// The section of `stats` that says where resident memory is. The model must be detailed.
#ifndef HEAPSIEVE_REPORT_RENDER_RESIDENT_H
#define HEAPSIEVE_REPORT_RENDER_RESIDENT_H

#include "report/model/model.h"
#include "report/render/json/writer.h"
#include "report/render/text/page.h"

void put_resident_text(struct page *page, const struct model *model, const struct process *process);

// The member "resident", which is null if resident memory was never read.
void put_resident_json(struct json *json, const struct model *model, const struct process *process);

#endif
