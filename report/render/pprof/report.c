// pprof's profile.proto, laid out as Go lays out heap profiles. Values are already weighted.
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/formats.h"
#include "report/render/pprof/fields.h"
#include "report/render/pprof/protobuf.h"

#include <math.h>
#include <stdlib.h>

// Ids count from one. A mapping's is its module's index plus one, and a location's its frame's.
// After those come a mapping and locations for the labels of stack ends.
struct writer {
    const struct model *model;
    message profile, item, part; // the whole, and scratch for the two levels inside it
    struct string_pool strings;
    struct index functions;
    struct index end_labels;
    bool *located; // for each frame
};

static uint32_t string_id(struct writer *writer, const char *text) {
    char *printable = text_printable(text ? text : "");
    uint32_t id = string_number(&writer->strings, printable);
    free(printable);
    return id;
}

static void put_value_type(struct writer *writer, unsigned field, const char *type,
                           const char *unit) {
    proto_number(&writer->item, VALUE_TYPE, string_id(writer, type));
    proto_number(&writer->item, VALUE_UNIT, string_id(writer, unit));
    proto_nest(&writer->profile, field, &writer->item);
}

static void put_sample_types(struct writer *writer, enum view chosen) {
    const char *stems[VIEW_COUNT] = {
        [VIEW_TOTAL] = "alloc",
        [VIEW_LIVE] = "inuse",
        [VIEW_PEAK] = writer->model->processes.count > 1 ? "sum_of_peaks" : "peak",
        [VIEW_TEMPORARY] = "temporary",
        [VIEW_MAPPED] = "mapped",
        [VIEW_MAPPED_PEAK] = "mapped_peak",
    };
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        char *objects = text_format("%s_objects", stems[view]);
        char *space = text_format("%s_space", stems[view]);
        put_value_type(writer, PROFILE_SAMPLE_TYPE, objects, "count");
        put_value_type(writer, PROFILE_SAMPLE_TYPE, space, "bytes");
        if (view == chosen)
            proto_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, string_id(writer, space));
        free(space);
        free(objects);
    }
}

// Every mapping claims to be symbolized, or pprof would try again with whatever file is there now.
static void put_mapping(struct writer *writer, size_t index, const struct module *module) {
    message *item = &writer->item;
    proto_number(item, MAPPING_ID, index + 1);
    proto_number(item, MAPPING_MEMORY_START, module->start);
    proto_number(item, MAPPING_MEMORY_LIMIT, module->end);
    proto_number(item, MAPPING_FILENAME, string_id(writer, module->path ? module->path : "[anon]"));
    proto_number(item, MAPPING_BUILD_ID, string_id(writer, module->build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        proto_number(item, field, true);
    proto_nest(&writer->profile, PROFILE_MAPPING, item);
}

static void put_mappings(struct writer *writer) {
    const struct model *model = writer->model;
    uint32_t program = first_process(model)->program;
    if (program != NONE) put_mapping(writer, program, &model->modules.items[program]);
    for (size_t i = 0; i < model->modules.count; i++)
        if (i != program) put_mapping(writer, i, &model->modules.items[i]);
}

// Adds a line to the location in `item`, and its function to the profile if that is new.
static void put_line(struct writer *writer, const struct frame *frame) {
    char *label = frame_label(writer->model, frame);
    uint32_t name = string_id(writer, label), file = string_id(writer, frame->file), number;
    free(label);
    message *part = &writer->part;
    if (INDEX_ADD(&writer->functions, &number, name, file)) {
        proto_number(part, FUNCTION_ID, number + 1);
        proto_number(part, FUNCTION_NAME, name);
        proto_number(part, FUNCTION_SYSTEM_NAME, string_id(writer, frame->symbol));
        proto_number(part, FUNCTION_FILENAME, file);
        proto_nest(&writer->profile, PROFILE_FUNCTION, part);
    }
    proto_number(part, LINE_FUNCTION_ID, number + 1);
    proto_number(part, LINE_LINE, frame->line);
    proto_nest(&writer->item, LOCATION_LINE, part);
}

static void put_location(struct writer *writer, uint64_t id, const struct frame *frame) {
    proto_number(&writer->item, LOCATION_ID, id);
    proto_number(&writer->item, LOCATION_MAPPING_ID, frame->module + 1);
    proto_number(&writer->item, LOCATION_ADDRESS, frame->address);
    put_line(writer, frame);
    while (frame->inlined_into != NONE) {
        frame = &writer->model->frames.items[frame->inlined_into];
        put_line(writer, frame);
    }
    proto_nest(&writer->profile, PROFILE_LOCATION, &writer->item);
}

static uint64_t frame_location(struct writer *writer, uint32_t frame) {
    if (!writer->located[frame])
        put_location(writer, frame + 1, &writer->model->frames.items[frame]);
    writer->located[frame] = true;
    return frame + 1;
}

static uint64_t label_location(struct writer *writer, const char *label) {
    uint32_t number, module = (uint32_t)writer->model->modules.count;
    if (!writer->end_labels.count)
        put_mapping(writer, module, &(struct module){.path = "[heapsieve]", .end = 1});
    bool is_new = INDEX_ADD(&writer->end_labels, &number, string_id(writer, label));
    uint64_t id = writer->model->frames.count + 1 + number;
    if (is_new)
        put_location(writer, id,
                     &(struct frame){.function = label, .inlined_into = NONE, .module = module});
    return id;
}

static void put_samples(struct writer *writer) {
    const struct model *model = writer->model;
    struct hs_tally carries[VIEW_COUNT] = {0};
    message packed = {0};
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        // A location holds its inlined calls.
        for (struct walk walk = walk_from(model, site->node); walk.frame != NONE;
             walk_out(model, &walk))
            if (walk.frame == model->nodes.items[walk.node].frame)
                proto_varint(&packed, frame_location(writer, walk.frame));
        const char *end = stack_end_label(site->stack_end, site->node != NONE);
        if (end) proto_varint(&packed, label_location(writer, end));
        proto_nest(&writer->item, SAMPLE_LOCATION_ID, &packed);
        for (enum view view = 0; view < VIEW_COUNT; view++) {
            const struct hs_tally *tally = &site->sums.views[view];
            proto_varint(&packed, round_carrying(tally->count, &carries[view].count));
            proto_varint(&packed, round_carrying(tally->bytes, &carries[view].bytes));
        }
        proto_nest(&writer->item, SAMPLE_VALUE, &packed);
        proto_nest(&writer->profile, PROFILE_SAMPLE, &writer->item);
    }
    free(packed.items);
}

static void put_description(struct writer *writer) {
    const struct model *model = writer->model;
    message *profile = &writer->profile;
    proto_number(profile, PROFILE_TIME_NANOS, first_process(model)->header.started_unix_ns);
    put_value_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes");
    proto_number(profile, PROFILE_PERIOD, (uint64_t)fmax(model->sums.max_interval_bytes, 1));
    for (size_t i = 0; i < model->notices.count; i++)
        proto_number(profile, PROFILE_COMMENT, string_id(writer, model->notices.items[i]));
}

void render_pprof(FILE *out, const struct model *model, const struct render_options *options) {
    struct writer writer = {.model = model, .located = zeroed(model->frames.count, sizeof(bool))};
    string_id(&writer, ""); // must be the first
    put_sample_types(&writer, options->view);
    put_mappings(&writer);
    put_samples(&writer);
    put_description(&writer);
    for (size_t i = 0; i < writer.strings.strings.count; i++)
        proto_string(&writer.profile, PROFILE_STRING_TABLE, writer.strings.strings.items[i]);
    proto_write_gzipped(out, &writer.profile);
    free(writer.profile.items);
    free(writer.item.items);
    free(writer.part.items);
    free(writer.located);
    string_pool_free(&writer.strings);
    index_free(&writer.functions);
    index_free(&writer.end_labels);
}
