// The text that Go gives for `debug=1`.
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/pprof/samples.h"

#include <inttypes.h>
#include <stdlib.h>

static void put_values(FILE *out, const struct pprof_value *values) {
    fprintf(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "] @", values[VIEW_LIVE].objects,
            values[VIEW_LIVE].bytes, values[VIEW_TOTAL].objects, values[VIEW_TOTAL].bytes);
}

static void put_printable(FILE *out, const char *before, const char *text) {
    char *printable = text_printable(text);
    fprintf(out, "%s%s", before, printable);
    free(printable);
}

static void put_location(FILE *out, const struct model *model, const struct frame *location) {
    for (const struct frame *frame = location;; frame = &model->frames.items[frame->inlined_into]) {
        char *label = frame_label(model, frame);
        fprintf(out, "#\t0x%" PRIx64, pprof_address(model, location));
        put_printable(out, "\t", label);
        free(label);
        if (frame->file) put_printable(out, "\t", frame->file);
        if (frame->file) fprintf(out, ":%" PRIu32, frame->line);
        fputc('\n', out);
        if (frame->inlined_into == NONE) return;
    }
}

static void put_sample(FILE *out, const struct model *model, const struct pprof_sample *sample) {
    location_list stack = {0};
    pprof_stack(model, sample->site, &stack);
    put_values(out, sample->values);
    for (size_t i = 0; i < stack.count; i++)
        fprintf(out, " 0x%" PRIx64, pprof_address(model, &stack.items[i]));
    put_printable(out, "\n# program ", sample->program);
    if (sample->pid) fprintf(out, ", pid %" PRIu32, sample->pid);
    if (sample->thread) put_printable(out, ", thread ", sample->thread);
    fputc('\n', out);
    for (size_t i = 0; i < stack.count; i++) put_location(out, model, &stack.items[i]);
    fputc('\n', out);
    free(stack.items);
}

void pprof_write_text(FILE *out, const struct pprof_profile *profile) {
    struct pprof_value sums[GO_VIEWS] = {0};
    for (size_t i = 0; i < profile->samples.count; i++)
        for (size_t view = 0; view < GO_VIEWS; view++)
            pprof_value_add(&sums[view], profile->samples.items[i].values[view]);
    fputs("heap profile: ", out);
    put_values(out, sums);
    // Readers weight by half this figure, and the values are already weighted.
    fputs(" heap/2\n", out);
    for (size_t i = 0; i < profile->samples.count; i++)
        put_sample(out, profile->model, &profile->samples.items[i]);
    for (size_t i = 0; i < profile->model->notices.count; i++) {
        put_printable(out, "# ", profile->model->notices.items[i]);
        fputc('\n', out);
    }
}
