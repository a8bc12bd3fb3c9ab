#include "report/analyse/resident.h"
#include "report/render/resident.h"

static const char *const fields[PART_COUNT] = {
    [PART_LIVE] = "live_bytes",           [PART_FREE] = "allocator_free_bytes",
    [PART_MAPPINGS] = "mapped_bytes",     [PART_FILES] = "file_bytes",
    [PART_STACKS] = "stack_bytes",        [PART_PROFILER] = "profiler_bytes",
    [PART_REMAINDER] = "remainder_bytes",
};

static void put_bytes(struct json *json, const char *key, double bytes) {
    json_put_fixed(json, key, bytes > 0x1p62 ? 0x1p62 : bytes, 0);
}

static void put_resident(struct json *json, const struct resident *resident, bool is_detached) {
    static const char *const sources[] = {
        [RESIDENT_TOTALS] = "totals", [RESIDENT_AT_EXIT] = "exit", [RESIDENT_NOW] = "now"};
    json_begin_object(json, "resident");
    json_put_string(
        json, "source",
        is_detached && resident->source == RESIDENT_AT_EXIT ? "detach" : sources[resident->source]);
    json_put_seconds(json, "seconds", resident->ns);
    json_put_seconds(json, "age_seconds", resident->age_ns);
    put_bytes(json, "bytes", resident->bytes);
    for (size_t i = 0; i < PART_COUNT; i++) put_bytes(json, fields[i], resident->parts[i]);
    put_bytes(json, "live_bytes_low", resident->live_interval.low);
    put_bytes(json, "live_bytes_high", resident->live_interval.high);
    put_bytes(json, "absent_live_bytes", resident->absent_live_bytes);
    put_bytes(json, "given_back_bytes", resident->given_back_bytes);
    put_bytes(json, "swapped_bytes", resident->swapped_bytes);
    json_put_bool(json, "mappings_recorded", resident->are_mappings_recorded);
    json_put_string(json, "remainder", resident->remainder);
    json_put_strings(json, "notes", (const char *const *)resident->notes.items,
                     resident->notes.count);
    json_end_object(json);
}

void put_resident_json(struct json *json, const struct model *model,
                       const struct process *process) {
    struct resident resident = resident_of(model, process);
    json_line(json, 3);
    if (resident.source == RESIDENT_UNKNOWN)
        json_put_null(json, "resident");
    else
        put_resident(json, &resident, is_detached(process));
    resident_free(&resident);
}
