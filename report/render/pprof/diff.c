// A difference as `pprof -diff_base` saves one: the earlier samples are negative, and bear a label
// that makes pprof give percentages of their sum.
#include "report/render/diff.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/pprof/document.h"
#include "report/render/pprof/fields.h"
#include "report/render/pprof/samples.h"

#include <stdlib.h>

// A function and its one location have the same id.
struct writer {
    struct pprof_document file;
    struct index functions;
    size_t type_count; // all have the same values
};

static uint32_t locate(struct writer *writer, const struct branch *branch) {
    uint32_t number;
    if (!INDEX_ADD(&writer->functions, &number, (uintptr_t)branch->name)) return number + 1;
    proto_number(&writer->file.item, FUNCTION_ID, number + 1);
    proto_number(&writer->file.item, FUNCTION_NAME, pprof_string(&writer->file, branch->name));
    if (branch->file)
        proto_number(&writer->file.item, FUNCTION_FILENAME,
                     pprof_string(&writer->file, branch->file));
    proto_nest(&writer->file.profile, PROFILE_FUNCTION, &writer->file.item);
    proto_number(&writer->file.item, LOCATION_ID, number + 1);
    proto_number(&writer->file.part, LINE_FUNCTION_ID, number + 1);
    proto_nest(&writer->file.item, LOCATION_LINE, &writer->file.part);
    proto_nest(&writer->file.profile, PROFILE_LOCATION, &writer->file.item);
    return number + 1;
}

static void put_side(struct writer *writer, const struct name_tree *stacks, enum side side) {
    const struct branch *branches = stacks->branches.items;
    message packed = {0};
    double carry = 0;
    for (uint32_t leaf = 0; leaf < stacks->branches.count; leaf++) {
        uint64_t weight = round_carrying(branches[leaf].own_weights[side], &carry);
        if (!weight) continue;
        for (uint32_t i = leaf; i != NONE; i = branches[i].parent)
            proto_varint(&packed, locate(writer, &branches[i]));
        proto_nest(&writer->file.item, SAMPLE_LOCATION_ID, &packed);
        for (size_t i = 0; i < writer->type_count; i++)
            proto_number(&writer->file.item, SAMPLE_VALUE, side == BEFORE ? -weight : weight);
        if (side == BEFORE) {
            proto_number(&writer->file.part, LABEL_KEY, pprof_string(&writer->file, "pprof::base"));
            proto_number(&writer->file.part, LABEL_STRING, pprof_string(&writer->file, "true"));
            proto_nest(&writer->file.item, SAMPLE_LABEL, &writer->file.part);
        }
        proto_nest(&writer->file.profile, PROFILE_SAMPLE, &writer->file.item);
    }
    free(packed.items);
}

static void put_sample_type(struct writer *writer, const char *stem, enum measure measure) {
    char *type = text_format("%s_%s", stem, measure == MEASURE_COUNT ? "objects" : "space");
    pprof_value_type(&writer->file, PROFILE_SAMPLE_TYPE, type, measure_names[measure]);
    writer->type_count++;
    free(type);
}

void render_diff_pprof(FILE *out, const struct model *model, const struct render_options *options) {
    (void)model;
    const struct comparison *comparison = options->comparison;
    struct writer writer = {.file = pprof_begin()};
    const struct model *after = &comparison->models[AFTER];
    put_sample_type(&writer, view_names[comparison->view], comparison->measure);
    // Go's name for the view comes last, which makes it the default.
    if ((size_t)comparison->view < GO_VIEWS)
        put_sample_type(&writer, pprof_stem(after, comparison->view), comparison->measure);
    proto_number(&writer.file.profile, PROFILE_TIME_NANOS, pprof_time_unix_ns(after));
    for (enum side side = 0; side < SIDES; side++) put_side(&writer, &comparison->stacks, side);
    for (size_t i = 0; i < comparison->notices.count; i++)
        proto_number(&writer.file.profile, PROFILE_COMMENT,
                     pprof_string(&writer.file, comparison->notices.items[i]));
    pprof_finish(out, &writer.file);
    index_free(&writer.functions);
}
