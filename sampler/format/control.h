// Changes the interval of a running process, from inside it or from the command.
#ifndef HEAPSIEVE_SAMPLER_FORMAT_CONTROL_H
#define HEAPSIEVE_SAMPLER_FORMAT_CONTROL_H

#include "sampler/format/layout.h"
#include "sampler/os/compiler.h"

// About the widest gap between samples under a setting.
static inline uint64_t hs_setting_width(const struct hs_header *header, uint64_t setting) {
    if (setting != HS_INTERVAL_AUTO) return setting == HS_INTERVAL_EXACT ? 0 : setting;
    return HS_MAX((uint64_t)(int64_t)header->max_interval_bytes, HS_TARGET_INTERVAL_BYTES);
}

// A site knows only the intervals at which it was sampled, so the header keeps the widest at which
// it may have been missed. Callers take turns.
static inline void hs_change_interval(struct hs_header *header, uint64_t setting) {
    uint64_t before = header->interval_setting;
    if (setting == before) return;
    uint64_t widest_bytes =
        HS_MAX(hs_setting_width(header, before), hs_setting_width(header, setting));
    header->changed_interval_bytes = HS_MAX(header->changed_interval_bytes, widest_bytes);
    HS_STORE(header->interval_setting, setting, RELEASE); // pairs with read_policy
}

#endif
