#include "report/leaks/takeover.h"

#include "report/analyse/hotspots.h"

#include <math.h>
#include <stdlib.h>

#define DEVIATIONS 2.5

// Live bytes at the start, the middle and the end of the growth.
struct levels {
    double bytes[3];
    double variance; // of the difference between the first and the last
};

static void add_levels(struct levels *levels, const struct leak_search *search, uint32_t part,
                       const double seconds[3]) {
    double bytes[3];
    for (int i = 0; i < 3; i++) {
        bytes[i] = part_live_bytes(search->model, &search->run, part, seconds[i]);
        levels->bytes[i] += bytes[i];
    }
    const struct hs_tally *total = &search->model->parts.items[part].sums.views[VIEW_TOTAL];
    levels->variance += fabs(bytes[2] - bytes[0]) * total->variance / fmax(total->bytes, 1);
}

static uint32_t line_of(const struct leak_search *search, struct index *lines, uint32_t part) {
    const struct site *site = &search->model->sites.items[search->model->parts.items[part].site];
    uint32_t number;
    number_line(lines, search->model, blamed_position(search->wrappers, site->node).frame,
                site->stack_end, &number);
    return number;
}

static uint64_t class_bit(const struct leak_search *search, uint32_t part) {
    uint32_t size_class = search->details->parts[part].main_class;
    return size_class < HS_SIZE_CLASSES ? UINT64_C(1) << size_class : 0;
}

// A busy neighbour may lose as much by chance. So only those count that have stopped allocating,
// except on the same line as stacks that free their own blocks too.
bool is_takeover(const struct leak_search *search, part_list parts, const struct growth *growth) {
    double from = growth->since_seconds, to = growth->until_seconds;
    const double seconds[3] = {from + (to - from) / 8, (from + to) / 2, to};
    struct levels own = {0}, others = {0};
    struct index lines = {0};
    uint64_t classes = 0;
    bool *is_own = zeroed(search->end_part - search->first_part, sizeof *is_own);
    for (size_t i = 0; i < parts.count; i++) {
        add_levels(&own, search, parts.items[i], seconds);
        is_own[parts.items[i] - search->first_part] = true;
        line_of(search, &lines, parts.items[i]);
        classes |= class_bit(search, parts.items[i]);
    }
    uint32_t own_lines = lines.count;
    for (uint32_t part = search->first_part; part < search->end_part; part++) {
        if (is_own[part - search->first_part] || search->model->parts.items[part].history == NONE)
            continue;
        bool has_stopped = search->details->parts[part].newest_seconds < seconds[1];
        if ((has_stopped && classes & class_bit(search, part)) ||
            ((has_stopped || !growth->is_of_old_blocks) &&
             line_of(search, &lines, part) < own_lines))
            add_levels(&others, search, part, seconds);
    }
    index_free(&lines);
    free(is_own);
    double gain = own.bytes[2] - own.bytes[0], loss = others.bytes[0] - others.bytes[2];
    double least_loss = fmin(others.bytes[0] - others.bytes[1], others.bytes[1] - others.bytes[2]);
    return gain > 0 && least_loss >= gain / 20 && loss >= gain / 3 &&
           gain - loss <= fmax(gain / 4, DEVIATIONS * sqrt(own.variance + others.variance));
}
