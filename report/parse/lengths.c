// The numbers here describe files that exist, so none of them ever changes. If an assertion fails,
// the change to the layout would misread those files: add a kind of record instead.
#include "report/parse/lengths.h"

#include "report/base/memory.h"
#include "report/parse/snapshot_layout.h"

static const struct record_length lengths[] = {
    {HS_KIND_FRAME, 16, sizeof(struct hs_frame)},
    {HS_KIND_CALLEE, 8, sizeof(struct hs_callee)},
    {HS_KIND_EXACT_SITE, 88, sizeof(struct hs_exact_site)},
    {HS_KIND_SAMPLE, 48, sizeof(struct hs_sample_record)},
    {HS_KIND_SITE, 200, sizeof(struct hs_site)},
    {HS_KIND_SIZE_CLASS, 136, sizeof(struct hs_size_class)},
    {HS_KIND_HISTORY, 144, sizeof(struct hs_history)},
    {HS_KIND_TEXT, 8, sizeof(struct hs_text)},
    {HS_KIND_MODULE, 88, sizeof(struct hs_module)},
    {HS_KIND_THREAD, 32, sizeof(struct hs_thread)},
    {HS_KIND_TIMELINE, 12296, sizeof(struct hs_timeline)},
    {HS_KIND_EPOCH, 88, sizeof(struct hs_epoch)},
    {HS_KIND_MAPPING, 32, sizeof(struct hs_mapping)},
    {HS_KIND_RESIDENT, 96, sizeof(struct hs_resident)},
    {HS_KIND_MAPPED_SITE, 48, sizeof(struct hs_mapped_site)},
    {HS_KIND_PYTHON_FUNCTION, 16, sizeof(struct hs_python_function)},
    {HS_KIND_RIVALS, 24, sizeof(struct hs_site_rivals)},
    {KIND_SNAPSHOT, 8, sizeof(struct stored_snapshot)},
    {KIND_NAME, 8, sizeof(struct stored_name)},
    {KIND_MODULE_QUALITY, 16, sizeof(struct stored_quality)},
    {KIND_ADDRESS, 16, sizeof(struct stored_address)},
    {KIND_LEFT_OUT, 8, sizeof(struct hs_record)},
    {KIND_SCAN, 8, sizeof(struct stored_scan)},
};

// The last field that each structure was released with stays where it was. So nothing is inserted,
// and a record that ends in an array of no fixed length takes no new field at all.
#define STAYS(type, field, offset) \
    _Static_assert(offsetof(struct type, field) == (offset), "old profiles need this layout")
STAYS(hs_header, missed_mappings, 1720);
STAYS(hs_text, text, 8);
STAYS(hs_module, path, 84);
STAYS(hs_frame, offset, 12);
STAYS(hs_thread, name, 16);
STAYS(hs_site, temporary, 160);
STAYS(hs_sample_record, count, 44);
STAYS(hs_size_class, freed_bytes, 56);
STAYS(hs_history, live_bytes, 16);
STAYS(hs_timeline, points, 8);
STAYS(hs_epoch, end, 8);
STAYS(hs_mapping, is_reserved, 24);
STAYS(hs_resident, breakdown.unmeasured_bytes, 88);
STAYS(hs_mapped_site, at_peak, 32);
STAYS(hs_python_function, text, 8);
STAYS(hs_callee, offset, 4);
STAYS(hs_exact_site, temporary_count, 80);
STAYS(hs_site_rivals, rivals, 8);
STAYS(stored_snapshot, was_running, 6);
STAYS(stored_name, text, 4);
STAYS(stored_quality, quality, 8);
STAYS(stored_address, places, 16);
STAYS(stored_scan, words, 8);

// These lie in arrays or ahead of other fields, so they cannot grow.
#define FIXED(type, bytes) \
    _Static_assert(sizeof(struct type) == (bytes), "old profiles need this layout")
FIXED(hs_record, 4);
FIXED(hs_tally, 40);
FIXED(hs_point, 48);
FIXED(hs_epoch_end, 80);
FIXED(hs_cost, 200);
FIXED(hs_mapped_sum, 16);
FIXED(stored_place, 16);

// Every profile has this much room for its header, and zeros in what it does not use.
_Static_assert(sizeof(struct hs_header) <= 2048, "old profiles need this layout");

const struct record_length *record_length_of(unsigned kind) {
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (lengths[i].kind == kind) return &lengths[i];
    return NULL;
}
