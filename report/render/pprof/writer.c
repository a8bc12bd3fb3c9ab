// pprof's profile.proto, laid out as Go lays out heap profiles. Values are already weighted.
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/pprof/document.h"
#include "report/render/pprof/fields.h"
#include "report/render/pprof/samples.h"

#include <math.h>
#include <stdlib.h>

// An id is a number in one of the indexes, plus one.
struct writer {
    const struct pprof_profile *source;
    const struct model *model;
    struct pprof_document file;
    struct index mappings, locations, functions;
};

static void put_sample_types(struct writer *writer) {
    const struct pprof_profile *source = writer->source;
    for (enum view view = 0; view < source->view_count; view++) {
        char *objects = text_format("%s_objects", pprof_stem(writer->model, view));
        char *space = text_format("%s_space", pprof_stem(writer->model, view));
        pprof_value_type(&writer->file, PROFILE_SAMPLE_TYPE, objects, "count");
        pprof_value_type(&writer->file, PROFILE_SAMPLE_TYPE, space, "bytes");
        if (view == source->default_view)
            proto_number(
                &writer->file.profile, PROFILE_DEFAULT_SAMPLE_TYPE,
                pprof_string(&writer->file, source->defaults_to_objects ? objects : space));
        free(space);
        free(objects);
    }
}

// Every mapping claims to be symbolized, or pprof would try again with whatever file is there now.
static uint32_t mapping_id(struct writer *writer, uint32_t index) {
    static const struct module of_labels = {.path = "[heapsieve]", .end = 1};
    uint32_t number;
    if (!INDEX_ADD(&writer->mappings, &number, index)) return number + 1;
    const struct module *module = index == NONE ? &of_labels : &writer->model->modules.items[index];
    message *item = &writer->file.item;
    proto_number(item, MAPPING_ID, number + 1);
    proto_number(item, MAPPING_MEMORY_START, module->start);
    proto_number(item, MAPPING_MEMORY_LIMIT, module->end);
    proto_number(item, MAPPING_FILENAME,
                 pprof_string(&writer->file, module->path ? module->path : "[anon]"));
    proto_number(item, MAPPING_BUILD_ID, pprof_string(&writer->file, module->build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        proto_number(item, field, true);
    proto_nest(&writer->file.profile, PROFILE_MAPPING, item);
    return number + 1;
}

// pprof takes the first for the program.
static void put_mappings(struct writer *writer) {
    const struct model *model = writer->model;
    uint32_t program = model->processes.count ? first_process(model)->program : NONE;
    if (program != NONE) mapping_id(writer, program);
    for (uint32_t i = 0; i < model->modules.count; i++) mapping_id(writer, i);
}

// Adds a line to the location in `item`, and its function to the profile if that is new.
static void put_line(struct writer *writer, const struct frame *frame) {
    char *label = frame_label(writer->model, frame);
    uint32_t name = pprof_string(&writer->file, label),
             file = pprof_string(&writer->file, frame->file), number;
    free(label);
    message *part = &writer->file.part;
    if (INDEX_ADD(&writer->functions, &number, name, file)) {
        proto_number(part, FUNCTION_ID, number + 1);
        proto_number(part, FUNCTION_NAME, name);
        proto_number(part, FUNCTION_SYSTEM_NAME, pprof_string(&writer->file, frame->symbol));
        proto_number(part, FUNCTION_FILENAME, file);
        proto_nest(&writer->file.profile, PROFILE_FUNCTION, part);
    }
    proto_number(part, LINE_FUNCTION_ID, number + 1);
    proto_number(part, LINE_LINE, frame->line);
    proto_nest(&writer->file.item, LOCATION_LINE, part);
}

static uint32_t location_id(struct writer *writer, const struct frame *frame) {
    uint32_t number;
    if (!INDEX_ADD(&writer->locations, &number, frame->address, (uintptr_t)frame->function,
                   (uintptr_t)frame->file, (uint64_t)frame->line << 32 | frame->inlined_into,
                   frame->module))
        return number + 1;
    uint32_t mapping = mapping_id(writer, frame->module);
    proto_number(&writer->file.item, LOCATION_ID, number + 1);
    proto_number(&writer->file.item, LOCATION_MAPPING_ID, mapping);
    proto_number(&writer->file.item, LOCATION_ADDRESS,
                 writer->source->has_stable_addresses ? pprof_address(writer->model, frame)
                                                      : frame->address);
    put_line(writer, frame);
    while (frame->inlined_into != NONE) {
        frame = &writer->model->frames.items[frame->inlined_into];
        put_line(writer, frame);
    }
    proto_nest(&writer->file.profile, PROFILE_LOCATION, &writer->file.item);
    return number + 1;
}

// `field` says whether the value is a number or a string's id. Zero is no label.
static void put_label(struct writer *writer, const char *key, unsigned field, uint64_t value) {
    if (!value) return;
    proto_number(&writer->file.part, LABEL_KEY, pprof_string(&writer->file, key));
    proto_number(&writer->file.part, field, value);
    proto_nest(&writer->file.item, SAMPLE_LABEL, &writer->file.part);
}

static void put_samples(struct writer *writer) {
    const struct pprof_profile *source = writer->source;
    location_list stack = {0};
    message packed = {0};
    for (size_t i = 0; i < source->samples.count; i++) {
        const struct pprof_sample *sample = &source->samples.items[i];
        pprof_stack(writer->model, sample->site, &stack);
        for (size_t j = 0; j < stack.count; j++)
            proto_varint(&packed, location_id(writer, &stack.items[j]));
        proto_nest(&writer->file.item, SAMPLE_LOCATION_ID, &packed);
        for (size_t view = 0; view < source->view_count; view++) {
            proto_varint(&packed, (uint64_t)sample->values[view].objects);
            proto_varint(&packed, (uint64_t)sample->values[view].bytes);
        }
        proto_nest(&writer->file.item, SAMPLE_VALUE, &packed);
        put_label(writer, "program", LABEL_STRING, pprof_string(&writer->file, sample->program));
        put_label(writer, "thread", LABEL_STRING, pprof_string(&writer->file, sample->thread));
        put_label(writer, "pid", LABEL_NUMBER, sample->pid);
        put_label(writer, "started", LABEL_NUMBER, sample->started_unix_ns);
        put_label(writer, "bytes", LABEL_NUMBER, sample->block_bytes);
        proto_nest(&writer->file.profile, PROFILE_SAMPLE, &writer->file.item);
    }
    free(packed.items);
    free(stack.items);
}

static void put_description(struct writer *writer) {
    const struct model *model = writer->model;
    message *profile = &writer->file.profile;
    proto_number(profile, PROFILE_TIME_NANOS, writer->source->time_unix_ns);
    if (writer->source->duration_ns)
        proto_number(profile, PROFILE_DURATION_NANOS, writer->source->duration_ns);
    pprof_value_type(&writer->file, PROFILE_PERIOD_TYPE, "space", "bytes");
    proto_number(profile, PROFILE_PERIOD, (uint64_t)fmax(model->sums.max_interval_bytes, 1));
    for (size_t i = 0; i < model->notices.count; i++)
        proto_number(profile, PROFILE_COMMENT,
                     pprof_string(&writer->file, model->notices.items[i]));
    if (writer->source->comment)
        proto_number(profile, PROFILE_COMMENT,
                     pprof_string(&writer->file, writer->source->comment));
}

void pprof_write(FILE *out, const struct pprof_profile *profile) {
    struct writer writer = {.source = profile, .model = profile->model, .file = pprof_begin()};
    put_sample_types(&writer);
    put_mappings(&writer);
    put_samples(&writer);
    put_description(&writer);
    pprof_finish(out, &writer.file);
    index_free(&writer.functions);
    index_free(&writer.locations);
    index_free(&writer.mappings);
}
