#include "report/render/pprof/samples.h"

#include "report/base/clock.h"
#include "report/model/labels.h"

enum { ADDRESS_BITS = 56 };

const char *pprof_stem(const struct model *model, enum view view) {
    const char *stems[VIEW_COUNT] = {
        [VIEW_TOTAL] = "alloc",
        [VIEW_LIVE] = "inuse",
        [VIEW_PEAK] = model->processes.count > 1 ? "sum_of_peaks" : "peak",
        [VIEW_TEMPORARY] = "temporary",
        [VIEW_MAPPED] = "mapped",
        [VIEW_MAPPED_PEAK] = "mapped_peak",
    };
    return stems[view];
}

uint64_t pprof_time_unix_ns(const struct model *model) {
    uint64_t latest_ns = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (process->running) return clock_now_ns(CLOCK_REALTIME);
        uint64_t ns = process->header.started_unix_ns + process->header.updated_ns;
        if (ns > latest_ns) latest_ns = ns;
    }
    return latest_ns;
}

void pprof_stack(const struct model *model, uint32_t site, location_list *stack) {
    stack->count = 0;
    const char *end = "[other]";
    if (site != NONE) {
        uint32_t node = model->sites.items[site].node;
        for (struct walk walk = walk_from(model, node); walk.frame != NONE; walk_out(model, &walk))
            if (walk.frame == model->nodes.items[walk.node].frame)
                PUSH(*stack, model->frames.items[walk.frame]);
        end = stack_end_label(model->sites.items[site].stack_end, node != NONE);
    }
    if (end) PUSH(*stack, (struct frame){.function = end, .inlined_into = NONE, .module = NONE});
}

uint64_t pprof_address(const struct model *model, const struct frame *location) {
    uint64_t hash =
        location->module == NONE ? 0 : hash_text(0, model->modules.items[location->module].path);
    for (const struct frame *frame = location;; frame = &model->frames.items[frame->inlined_into]) {
        hash = hash_text(hash_text(hash, frame->function), frame->file);
        hash = hash_word(hash_word(hash, frame->line), frame->function ? 0 : frame->address);
        if (frame->inlined_into == NONE) return hash >> (64 - ADDRESS_BITS);
    }
}
