// What the JSON of the commands has in common.
#ifndef HEAPSIEVE_REPORT_RENDER_JSON_PARTS_H
#define HEAPSIEVE_REPORT_RENDER_JSON_PARTS_H

#include "report/analyse/histograms.h"
#include "report/render/json/writer.h"

// Opens the outermost object, with its "schema".
struct json begin_json(FILE *out);

// An object, as in the report's "processes".
void put_json_process(struct json *json, const char *key, const struct model *model,
                      const struct process *process);

// An element of "frames".
void put_json_frame(struct json *json, const struct model *model, const struct frame *frame,
                    uint64_t address);

// The member "frames": at most `depth` of a site's stack, or none if the site is NONE.
void put_json_frames(struct json *json, const struct model *model, uint32_t site, size_t depth);

// The member "notices", on a line of its own.
void put_json_notices(struct json *json, const char *const *notices, size_t count);

// The members of "totals".
void put_json_totals(struct json *json, const struct sums *sums, uint64_t allocated_bytes,
                     uint64_t samples, uint64_t dropped_samples);

void put_json_view(struct json *json, const char *key, const struct sums *sums, enum view view);

// A member for each view.
void put_json_views(struct json *json, const struct sums *sums);

// The members "bytes", "bytes_low" and "bytes_high".
void put_json_amount(struct json *json, struct amount amount);

// The members "sizes" and "lifetimes". Empty classes are left out.
void put_json_histograms(struct json *json, const struct histograms *histograms,
                         double max_interval_bytes);

// The members that a scan gives a site, or a suspect.
struct scanned_site;
void put_json_scanned_site(struct json *json, const struct model *model,
                           const struct scanned_site *site, bool knows_free_memory);

#endif
