// What the JSON of the commands has in common.
#ifndef HEAPSIEVE_REPORT_RENDER_JSON_PARTS_H
#define HEAPSIEVE_REPORT_RENDER_JSON_PARTS_H

#include "report/analyse/spread.h"

#include <stdio.h>

// An object, as in the report's "processes".
void put_json_process(FILE *out, const struct model *model, const struct process *process);

void put_json_frame(FILE *out, const struct model *model, const struct frame *frame,
                    uint64_t address);

void put_json_notices(FILE *out, const struct model *model);

// The members "bytes", "bytes_low" and "bytes_high".
void put_json_amount(FILE *out, struct amount amount);

// The members "sizes" and "lifetimes", each after a comma. Empty classes are left out.
void put_json_spread(FILE *out, const struct spread *spread, double max_interval_bytes);

#endif
