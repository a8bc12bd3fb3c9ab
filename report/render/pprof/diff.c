// A difference as `pprof -diff_base` saves one: the earlier samples are negative, and bear a label
// that makes pprof give percentages of their sum.
#include "report/render/diff.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/pprof/fields.h"
#include "report/render/pprof/protobuf.h"
#include "report/render/pprof/samples.h"

#include <stdlib.h>

// A function and its one location have the same id.
struct writer {
    message profile, item, part;
    struct string_pool strings;
    struct index functions;
    size_t type_count; // all have the same values
};

static uint32_t printable_id(struct writer *writer, const char *text) {
    char *printable = text_printable(text);
    uint32_t id = string_number(&writer->strings, printable);
    free(printable);
    return id;
}

static uint32_t locate(struct writer *writer, const struct branch *branch) {
    uint32_t number;
    if (!INDEX_ADD(&writer->functions, &number, (uintptr_t)branch->name)) return number + 1;
    proto_number(&writer->item, FUNCTION_ID, number + 1);
    proto_number(&writer->item, FUNCTION_NAME, printable_id(writer, branch->name));
    if (branch->file)
        proto_number(&writer->item, FUNCTION_FILENAME, printable_id(writer, branch->file));
    proto_nest(&writer->profile, PROFILE_FUNCTION, &writer->item);
    proto_number(&writer->item, LOCATION_ID, number + 1);
    proto_number(&writer->part, LINE_FUNCTION_ID, number + 1);
    proto_nest(&writer->item, LOCATION_LINE, &writer->part);
    proto_nest(&writer->profile, PROFILE_LOCATION, &writer->item);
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
        proto_nest(&writer->item, SAMPLE_LOCATION_ID, &packed);
        for (size_t i = 0; i < writer->type_count; i++)
            proto_number(&writer->item, SAMPLE_VALUE, side == BEFORE ? -weight : weight);
        if (side == BEFORE) {
            proto_number(&writer->part, LABEL_KEY, printable_id(writer, "pprof::base"));
            proto_number(&writer->part, LABEL_STRING, printable_id(writer, "true"));
            proto_nest(&writer->item, SAMPLE_LABEL, &writer->part);
        }
        proto_nest(&writer->profile, PROFILE_SAMPLE, &writer->item);
    }
    free(packed.items);
}

static void put_sample_type(struct writer *writer, const char *stem, enum measure measure) {
    char *type = text_format("%s_%s", stem, measure == MEASURE_COUNT ? "objects" : "space");
    proto_number(&writer->item, VALUE_TYPE, printable_id(writer, type));
    proto_number(&writer->item, VALUE_UNIT, printable_id(writer, measure_names[measure]));
    proto_nest(&writer->profile, PROFILE_SAMPLE_TYPE, &writer->item);
    writer->type_count++;
    free(type);
}

void render_diff_pprof(FILE *out, const struct model *model, const struct render_options *options) {
    (void)model;
    const struct comparison *comparison = options->comparison;
    struct writer writer = {0};
    printable_id(&writer, ""); // must be the first
    const struct model *after = &comparison->models[AFTER];
    put_sample_type(&writer, view_names[comparison->view], comparison->measure);
    // Go's name for the view comes last, which makes it the default.
    if ((size_t)comparison->view < GO_VIEWS)
        put_sample_type(&writer, pprof_stem(after, comparison->view), comparison->measure);
    proto_number(&writer.profile, PROFILE_TIME_NANOS, pprof_time_unix_ns(after));
    for (enum side side = 0; side < SIDES; side++) put_side(&writer, &comparison->stacks, side);
    for (size_t i = 0; i < comparison->notices.count; i++)
        proto_number(&writer.profile, PROFILE_COMMENT,
                     printable_id(&writer, comparison->notices.items[i]));
    for (size_t i = 0; i < writer.strings.strings.count; i++)
        proto_string(&writer.profile, PROFILE_STRING_TABLE, writer.strings.strings.items[i]);
    proto_write_gzipped(out, &writer.profile);
    free(writer.profile.items);
    free(writer.item.items);
    free(writer.part.items);
    string_pool_free(&writer.strings);
    index_free(&writer.functions);
}
