// Changes the interval of a running process, from inside it or from the command.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_CONTROL_H
#define HEAPSIEVE_SAMPLER_FORMAT_CONTROL_H

#include "sampler/format/layout.h"

// About the widest gap between samples under a setting.
static inline uint64_t hs_setting_width(const struct hs_header *header, uint64_t setting) {
    if (setting != HS_INTERVAL_AUTO) return setting == HS_INTERVAL_EXACT ? 0 : setting;
    return header->max_interval_bytes > HS_TARGET_INTERVAL_BYTES
               ? (uint64_t)(int64_t)header->max_interval_bytes
               : HS_TARGET_INTERVAL_BYTES;
}

// A site knows only the intervals at which it was sampled, so the header keeps the widest at which
// it may have been missed. Callers take turns.
static inline void hs_change_interval(struct hs_header *header, uint64_t setting) {
    uint64_t before = header->interval_setting;
    if (setting == before) return;
    uint64_t old_bytes = hs_setting_width(header, before),
             new_bytes = hs_setting_width(header, setting),
             widest_bytes = old_bytes > new_bytes ? old_bytes : new_bytes;
    if (header->changed_interval_bytes < widest_bytes)
        header->changed_interval_bytes = widest_bytes;
    __atomic_store_n(&header->interval_setting, setting,
                     __ATOMIC_RELEASE); // pairs with read_policy
}

#endif
