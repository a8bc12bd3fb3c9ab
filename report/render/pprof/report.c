// The model as a pprof file: every view, and a sample for each stack of each process and thread.
#include "report/model/labels.h"
#include "report/model/notices.h"
#include "report/render/formats.h"
#include "report/render/pprof/samples.h"

#include <stdlib.h>

static struct pprof_sample sample_of(const struct model *model, const struct site_part *part,
                                     struct hs_tally carries[VIEW_COUNT]) {
    const struct process *process = &model->processes.items[part->process];
    struct pprof_sample sample = {.site = part->site,
                                  .pid = process_pid(process),
                                  .program = process_name(model, process),
                                  .thread = part->thread};
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        const struct hs_tally *tally = &part->sums.views[view];
        sample.values[view].objects = (int64_t)round_carrying(tally->count, &carries[view].count);
        sample.values[view].bytes = (int64_t)round_carrying(tally->bytes, &carries[view].bytes);
    }
    const struct hs_tally *total = &part->sums.views[VIEW_TOTAL];
    if (total->count > 0)
        sample.block_bytes = round_carrying(total->bytes / total->count, &(double){0});
    return sample;
}

void render_pprof(FILE *out, const struct model *model, const struct render_options *options) {
    char *ended = describe_ended(model, VIEW_LIVE);
    struct pprof_profile profile = {.model = model,
                                    .comment = ended,
                                    .view_count = VIEW_COUNT,
                                    .default_view = options->view,
                                    .defaults_to_objects = model->measure == MEASURE_COUNT,
                                    .time_unix_ns = pprof_time_unix_ns(model)};
    struct hs_tally carries[VIEW_COUNT] = {0};
    for (size_t i = 0; i < model->parts.count; i++)
        PUSH(profile.samples, sample_of(model, &model->parts.items[i], carries));
    pprof_write(out, &profile);
    free(profile.samples.items);
    free(ended);
}
