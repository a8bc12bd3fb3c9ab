#include "report/analyse/resident.h"
#include "report/render/json/quote.h"
#include "report/render/resident.h"

#include <math.h>

static const char *const fields[PART_COUNT] = {
    [PART_LIVE] = "live_bytes",           [PART_FREE] = "allocator_free_bytes",
    [PART_MAPPINGS] = "mapped_bytes",     [PART_FILES] = "file_bytes",
    [PART_STACKS] = "stack_bytes",        [PART_PROFILER] = "profiler_bytes",
    [PART_REMAINDER] = "remainder_bytes",
};

static void put_bytes(FILE *out, const char *field, double bytes) {
    if (isnan(bytes))
        fprintf(out, ", \"%s\": null", field);
    else
        fprintf(out, ", \"%s\": %.0f", field, fmin(bytes, 0x1p62));
}

static void put_object(FILE *out, const struct resident *resident) {
    static const char *const sources[] = {
        [RESIDENT_TOTALS] = "totals", [RESIDENT_AT_EXIT] = "exit", [RESIDENT_NOW] = "now"};
    fprintf(out, "{\"source\": \"%s\", \"seconds\": %.6f, \"age_seconds\": %.6f",
            sources[resident->source], (double)resident->ns / 1e9, (double)resident->age_ns / 1e9);
    put_bytes(out, "bytes", resident->bytes);
    for (size_t i = 0; i < PART_COUNT; i++) put_bytes(out, fields[i], resident->parts[i]);
    put_bytes(out, "live_bytes_low", resident->live_interval.low);
    put_bytes(out, "live_bytes_high", resident->live_interval.high);
    put_bytes(out, "absent_live_bytes", resident->absent_live_bytes);
    put_bytes(out, "given_back_bytes", resident->given_back_bytes);
    put_bytes(out, "swapped_bytes", resident->swapped_bytes);
    fprintf(out, ", \"mappings_recorded\": %s, \"remainder\": \"%s\", \"notes\": ",
            resident->are_mappings_recorded ? "true" : "false", resident->remainder);
    put_json_strings(out, (const char *const *)resident->notes.items, resident->notes.count);
    fputc('}', out);
}

void put_resident_json(FILE *out, const struct model *model, const struct process *process) {
    struct resident resident = resident_of(model, process);
    fputs(",\n   \"resident\": ", out);
    if (resident.source == RESIDENT_UNKNOWN)
        fputs("null", out);
    else
        put_object(out, &resident);
    resident_free(&resident);
}
