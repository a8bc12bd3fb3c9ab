#include "sampler/record/details.h"

#include "sampler/format/tally.h"

enum { RIVALS_KEY = 254, HISTORY_KEY = 255 }; // no size has these classes

void hs_details_open(struct hs_details *details, struct hs_store *store, struct hs_live *live,
                     size_t budget_bytes, size_t sample_budget_bytes) {
    *details = (struct hs_details){.store = store,
                                   .live = live,
                                   .budget = {budget_bytes},
                                   .sample_budget = {sample_budget_bytes}};
    details->records.budget = &details->budget;
}

static uint64_t key_of(hs_ref site, unsigned size_class) {
    return (uint64_t)(size_class + 1) << 32 | site;
}

static void *reserve(struct hs_details *details, struct hs_budget *budget, enum hs_kind kind,
                     size_t bytes) {
    bool may = (kind == HS_KIND_SAMPLE || hs_table_make_room(&details->records)) &&
               budget->left_bytes >= bytes;
    void *record = may ? hs_store_reserve(details->store, kind, bytes, false) : NULL;
    if (record) hs_budget_take(budget, bytes);
    if (!may) hs_store_notice(details->store, HS_NOTICE_NO_DETAILS);
    return record;
}

static hs_ref publish(struct hs_details *details, uint64_t key, size_t bytes) {
    hs_ref ref = hs_store_commit(details->store, bytes);
    if (key) hs_table_put(&details->records, key, ref);
    return ref;
}

static hs_ref add_class(struct hs_details *details, hs_ref site, unsigned size_class) {
    struct hs_size_class *record =
        reserve(details, &details->budget, HS_KIND_SIZE_CLASS, sizeof *record);
    if (!record) return 0;
    record->site = site;
    record->size_class = size_class;
    bool follows_site = hs_store_ends_at(details->store, hs_store_site_end(details->store, site));
    return publish(details, follows_site ? 0 : key_of(site, size_class), sizeof *record);
}

// The classes of no site stand in for those that find no room. There are too few to need a budget.
HS_COLD static hs_ref spare_class(struct hs_details *details, unsigned size_class) {
    hs_ref *ref = &details->spare_classes[size_class];
    struct hs_size_class *record =
        *ref ? NULL : hs_store_reserve(details->store, HS_KIND_SIZE_CLASS, sizeof *record, false);
    if (!record) return *ref;
    record->size_class = size_class;
    return *ref = hs_store_commit(details->store, sizeof *record);
}

__attribute__((noinline)) static hs_ref
add_class_or_spare(struct hs_details *details, struct hs_live_sample *sample, unsigned size_class) {
    hs_ref own = add_class(details, sample->site, size_class);
    hs_ref ref = own ? own : spare_class(details, size_class);
    sample->class_kind = own ? HS_CLASS_OWN : ref ? HS_CLASS_SPARE : HS_CLASS_NONE;
    return ref;
}

__attribute__((noinline)) static hs_ref add_sample_record(struct hs_details *details,
                                                          uint32_t number) {
    if (!reserve(details, &details->sample_budget, HS_KIND_SAMPLE, sizeof(struct hs_sample_record)))
        return 0;
    details->highest_recorded = HS_MAX(details->highest_recorded, number);
    return *hs_live_record(details->live, number) =
               hs_store_commit(details->store, sizeof(struct hs_sample_record));
}

static hs_ref find_sample_record(const struct hs_details *details, uint32_t number) {
    return number <= details->highest_recorded ? *hs_live_record(details->live, number) : 0;
}

// Field by field: compilers would build a whole record to compare with.
static bool is_class(const struct hs_store *store, hs_ref ref, hs_ref site, unsigned size_class) {
    const struct hs_size_class *record = hs_store_at(store, ref);
    return (size_t)ref * HS_WORD_BYTES + sizeof *record <= store->used_bytes &&
           record->size_class == size_class && record->site == site &&
           record->record.kind == HS_KIND_SIZE_CLASS;
}

static hs_ref find_class(struct hs_details *details, hs_ref site, unsigned size_class) {
    hs_ref ref = hs_store_site_end(details->store, site);
    if (is_class(details->store, ref, site, size_class)) return ref;
    return (hs_ref)hs_table_get(&details->records, key_of(site, size_class));
}

static void add_to_class(struct hs_details *details, uint32_t number, struct hs_live_sample *sample,
                         unsigned size_class, struct hs_tally tally) {
    bool has_extra = hs_live_has_extra(sample); // a load just after the store below would stall
    hs_ref ref = find_class(details, sample->site, size_class);
    if (HS_LIKELY(ref))
        sample->class_kind = HS_CLASS_OWN;
    else if (!(ref = add_class_or_spare(details, sample, size_class)))
        return;
    if (has_extra) hs_live_extra_at(details->live, number)->size_class = ref;
    hs_tally_add(&((struct hs_size_class *)hs_store_at(details->store, ref))->total, tally);
}

void hs_details_allocated(struct hs_details *details, uint32_t number,
                          struct hs_live_sample *sample, uint64_t size_bytes, struct hs_tally tally,
                          double count) {
    add_to_class(details, number, sample, hs_size_class_of(size_bytes), tally);
    hs_ref ref = find_sample_record(details, number);
    if (HS_UNLIKELY(!ref) && !(ref = add_sample_record(details, number))) return;
    struct hs_sample_record *record = hs_store_at(details->store, ref);
    record->address = sample->address;
    record->size_bytes = size_bytes;
    record->count = (float)count;
    record->position = details->store->header->allocated_bytes;
    record->heap_bytes = hs_to_float(details->store->header->live_bytes);
    record->born_ns = sample->born_ns;
    HS_STORE(record->site, sample->site, RELEASE); // pairs with the reader
}

void hs_details_reweighted(struct hs_details *details, uint32_t number, double count) {
    hs_ref ref = find_sample_record(details, number);
    if (ref) ((struct hs_sample_record *)hs_store_at(details->store, ref))->count = (float)count;
}

static hs_ref class_of(struct hs_details *details, const struct hs_live_sample *sample,
                       struct hs_live_extra extra) {
    if (extra.size_class) return extra.size_class;
    unsigned size_class = hs_size_class_of(extra.size_bytes);
    if (HS_LIKELY(sample->class_kind == HS_CLASS_OWN))
        return find_class(details, sample->site, size_class);
    return sample->class_kind == HS_CLASS_SPARE ? details->spare_classes[size_class] : 0;
}

void hs_details_freed(struct hs_details *details, const struct hs_live_sample *sample,
                      struct hs_live_extra extra, double bytes, uint64_t lifetime_ns) {
    hs_ref ref = class_of(details, sample, extra);
    if (HS_UNLIKELY(!ref)) return;
    struct hs_size_class *record = hs_store_at(details->store, ref);
    record->freed_bytes[hs_lifetime_class_of(lifetime_ns)] += bytes;
    if (record->longest_life_ns < lifetime_ns) record->longest_life_ns = lifetime_ns;
}

void hs_details_removed(struct hs_details *details, uint32_t number) {
    hs_ref ref = find_sample_record(details, number);
    if (HS_LIKELY(ref))
        HS_STORE(((struct hs_sample_record *)hs_store_at(details->store, ref))->site, 0, RELEASE);
}

void hs_details_prefetch(const struct hs_details *details, uint32_t number) {
    __builtin_prefetch(hs_store_at(details->store, find_sample_record(details, number)), 1);
}

static hs_ref add_history(struct hs_details *details, hs_ref site, uint32_t shift) {
    struct hs_history *history =
        reserve(details, &details->budget, HS_KIND_HISTORY, sizeof *history);
    if (!history) return 0;
    if (details->store->history_bytes) details->store->history_bytes -= sizeof *history;
    history->site = site;
    history->shift = shift;
    return publish(details, key_of(site, HISTORY_KEY), sizeof *history);
}

// Keeps the checkpoints that a longer period still falls on.
static void coarsen(struct hs_history *history, uint32_t shift) {
    uint32_t doublings = shift - history->shift;
    for (uint32_t i = 0; i < HS_HISTORY_POINTS; i++)
        history->live_bytes[i] = doublings < HS_HISTORY_BITS && i << doublings < HS_HISTORY_POINTS
                                     ? history->live_bytes[i << doublings]
                                     : 0;
    history->shift = shift;
}

__attribute__((noinline)) bool hs_details_checkpoint(struct hs_details *details, hs_ref site,
                                                     double live_bytes, uint64_t changed_ns,
                                                     uint64_t now_ns) {
    uint32_t shift = hs_history_shift(now_ns);
    hs_ref ref = (hs_ref)hs_table_get(&details->records, key_of(site, HISTORY_KEY));
    if (!ref) ref = add_history(details, site, shift);
    if (!ref) return false;
    struct hs_history *history = hs_store_at(details->store, ref);
    if (history->shift != shift) coarsen(history, shift);
    for (uint64_t i = (changed_ns >> shift) + 1; i <= now_ns >> shift; i++)
        history->live_bytes[i] = hs_to_float(live_bytes);
    return true;
}

HS_COLD void hs_details_rival(struct hs_details *details, hs_ref site, uint64_t live_bytes) {
    uint64_t key = key_of(site, RIVALS_KEY);
    hs_ref ref = (hs_ref)hs_table_get(&details->records, key);
    struct hs_site_rivals *record =
        ref ? hs_store_at(details->store, ref)
            : reserve(details, &details->budget, HS_KIND_RIVALS, sizeof *record);
    if (!record) return;
    record->site = site;
    hs_rivals_update(record->rivals, (double)(int64_t)live_bytes, details->store->header);
    if (!ref) publish(details, key, sizeof *record);
}
