#include "report/parse/details.h"

#include <math.h>

bool clean_sum(double *sum, double most) {
    if (!(fabs(*sum) <= most)) return false;
    if (*sum <= 0) *sum = 0;
    return true;
}

bool clean_tally(struct hs_tally *tally) {
    return clean_sum(&tally->bytes, MAX_SUM) && clean_sum(&tally->count, MAX_SUM) &&
           clean_sum(&tally->variance, MAX_SUM * MAX_SUM) && clean_sum(&tally->samples, MAX_SUM) &&
           clean_sum(&tally->count_variance, MAX_SUM * MAX_SUM);
}

static bool is_sum(double sum) {
    return fabs(sum) <= MAX_SUM;
}

static bool is_variance(double sum) {
    return fabs(sum) <= MAX_SUM * MAX_SUM;
}

bool is_sound_epoch_end(const struct hs_epoch_end *end) {
    return is_sum(end->live_bytes) && is_variance(end->live_variance);
}

static bool is_sound_sample(const struct hs_sample_record *sample) {
    return is_sum(sample->heap_bytes) && is_sum(sample->count) &&
           is_sum((double)sample->size_bytes);
}

static bool is_sound_size_class(const struct hs_size_class *record) {
    struct hs_tally total = record->total;
    for (size_t i = 0; i < HS_LIFETIME_CLASSES; i++)
        if (!is_sum(record->freed_bytes[i])) return false;
    return record->size_class < HS_SIZE_CLASSES && clean_tally(&total);
}

static bool is_sound_history(const struct hs_history *history) {
    for (size_t i = 0; i < HS_HISTORY_POINTS; i++)
        if (!is_sum(history->live_bytes[i])) return false;
    return history->shift >= hs_history_shift(0) && history->shift <= hs_history_shift(UINT64_MAX);
}

static bool is_sound_timeline(const struct hs_timeline *timeline) {
    if (timeline->count > HS_TIMELINE_POINTS) return false;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct hs_point *point = &timeline->points[i];
        if (!is_sum(point->live_bytes) || !is_variance(point->live_variance) ||
            !is_sum(point->highest_bytes))
            return false;
    }
    return true;
}

bool add_mapping(struct hs_tally *tally, const struct hs_mapping *mapping) {
    if (mapping->is_reserved) return true;
    tally->bytes += (double)mapping->bytes;
    tally->samples = ++tally->count;
    return clean_tally(tally);
}

bool is_sound_detail(const struct hs_record *record) {
    const void *start = record;
    switch (record->kind) {
    case HS_KIND_SAMPLE: return is_sound_sample(start);
    case HS_KIND_SIZE_CLASS: return is_sound_size_class(start);
    case HS_KIND_HISTORY: return is_sound_history(start);
    case HS_KIND_TIMELINE: return is_sound_timeline(start);
    case HS_KIND_EPOCH: return is_sound_epoch_end(&((const struct hs_epoch *)start)->end);
    case HS_KIND_MAPPING:
    case HS_KIND_RESIDENT: return true;
    default: return false;
    }
}
