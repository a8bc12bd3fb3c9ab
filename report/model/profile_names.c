#include "report/model/profile_names.h"

#include "report/symbolize/perf_map.h"

#include <stdlib.h>

struct namer {
    struct naming *naming;
    const struct profile_file *file;
    struct profile_names names;
    struct index addresses; // by the profile's module, offset and Python function
    VECTOR(uint32_t) address_frames;
    const char **strings; // the model's copies, beside the profile's names
    struct perf_map perf_map;
    bool has_perf_map;
};

static const struct frame *frame_at(const struct namer *namer, uint32_t frame) {
    return &namer->naming->model->frames.items[frame];
}

static struct frame unnamed_frame(const struct namer *namer, uint32_t module, uint32_t offset) {
    const struct hs_module *record = namer->file->profile.modules.items[module].record;
    return (struct frame){.inlined_into = NONE,
                          .module = namer->names.modules[module],
                          .address = record->start - record->bias + offset};
}

static const char *string_at(const struct namer *namer, uint32_t name) {
    return name == NONE ? NULL : namer->strings[name];
}

static uint32_t from_snapshot(const struct namer *namer, const struct profile_address *address) {
    struct frame frame = unnamed_frame(namer, address->module, address->offset);
    for (size_t i = address->place_count; i--;) {
        const struct profile_place *place =
            &namer->file->profile.places.items[address->first_place + i];
        frame.function = string_at(namer, place->function);
        frame.symbol = string_at(namer, place->symbol);
        frame.file = string_at(namer, place->file);
        frame.line = place->line;
        frame.inlined_into = naming_add_frame(namer->naming, &frame, i == 0);
    }
    return frame.inlined_into;
}

// A snapshot may be read long after, when the map is another process's.
static uint32_t from_perf_map(struct namer *namer, uint32_t module, uint32_t offset) {
    if (!namer->has_perf_map && !is_snapshot(&namer->file->profile.header))
        perf_map_load(&namer->perf_map, namer->file, &namer->naming->search);
    namer->has_perf_map = true;
    struct frame frame = unnamed_frame(namer, module, offset);
    struct string_pool *strings = &namer->naming->model->strings;
    frame.symbol = intern(strings, perf_map_find(&namer->perf_map, frame.address));
    if (frame.symbol) {
        struct jit_place place = perf_map_place(frame.symbol, strings);
        frame.function = place.function;
        frame.file = place.file;
        frame.line = place.line;
    }
    return naming_add_frame(namer->naming, &frame, true);
}

static uint32_t from_outside(struct namer *namer, uint32_t module, uint32_t offset) {
    const struct hs_module *record = namer->file->profile.modules.items[module].record;
    return record->path[0]
               ? naming_frame(namer->naming, namer->names.modules[module], record, offset)
               : from_perf_map(namer, module, offset);
}

// What a snapshot holds gives way only to something that says more.
static uint32_t best_for_stored(struct namer *namer, const struct profile_address *address) {
    const struct profile *profile = &namer->file->profile;
    if (profile->modules.items[address->module].stored_quality != SYMBOLS_LINES) {
        uint32_t found = from_outside(namer, address->module, address->offset);
        bool had_name = profile->places.items[address->first_place].function != NONE;
        if (frame_at(namer, found)->function && (!had_name || frame_at(namer, found)->file))
            return found;
    }
    return from_snapshot(namer, address);
}

static enum symbol_quality quality_of(struct namer *namer, uint32_t number) {
    const struct profile_module *module = &namer->file->profile.modules.items[number];
    if (!module->record->path[0]) return SYMBOLS_NAMES;
    if (module->is_stored && module->stored_quality == SYMBOLS_LINES) return SYMBOLS_LINES;
    enum symbol_quality found =
        naming_quality(namer->naming, namer->names.modules[number], module->record);
    bool adds_nothing = found > SYMBOLS_NAMES || found > module->stored_quality;
    return module->is_stored && adds_nothing ? module->stored_quality : found;
}

// Over several profiles, a module is as good as its worst.
static void rate_module(struct namer *namer, uint32_t number) {
    enum symbol_quality quality = namer->names.qualities[number] = quality_of(namer, number);
    struct module *module = &namer->naming->model->modules.items[namer->names.modules[number]];
    if (!module->has_frames || quality > module->quality) module->quality = quality;
    module->has_frames = true;
}

static uint32_t from_record(struct namer *namer, const struct profile_frame *frame) {
    if (frame->module != NONE) return from_outside(namer, frame->module, frame->offset);
    return naming_python_frame(namer->naming,
                               namer->file->profile.python_functions.items[frame->python_function],
                               frame->offset);
}

static void name_addresses(struct namer *namer, const struct profile *profile) {
    uint32_t number;
    for (size_t i = 0; i < profile->addresses.count; i++) {
        const struct profile_address *address = &profile->addresses.items[i];
        if (INDEX_ADD(&namer->addresses, &number, (uint64_t)address->module << 32 | address->offset,
                      NONE))
            PUSH(namer->address_frames, best_for_stored(namer, address));
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[i];
        if (INDEX_ADD(&namer->addresses, &number, (uint64_t)frame->module << 32 | frame->offset,
                      frame->python_function))
            PUSH(namer->address_frames, from_record(namer, frame));
        namer->names.frames[i] = namer->address_frames.items[number];
    }
}

struct profile_names name_profile(struct naming *naming, const struct profile_file *file) {
    const struct profile *profile = &file->profile;
    struct namer namer = {
        .naming = naming,
        .file = file,
        .names = {zeroed(profile->modules.count, sizeof *namer.names.modules),
                  zeroed(profile->modules.count, sizeof *namer.names.qualities),
                  zeroed(profile->frames.count, sizeof *namer.names.frames)},
        .strings = (const char **)zeroed(profile->names.count, sizeof *namer.strings),
    };
    search_process(&naming->search, file->live_pid ? file->live_pid : file->writer);
    for (size_t i = 0; i < profile->names.count; i++)
        namer.strings[i] = intern(&naming->model->strings, profile->names.items[i]);
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        namer.names.modules[i] = naming_module(naming, profile->modules.items[i].record);
        if (profile->modules.items[i].has_frames) rate_module(&namer, i);
    }
    name_addresses(&namer, profile);
    perf_map_free(&namer.perf_map);
    index_free(&namer.addresses);
    free(namer.address_frames.items);
    free((void *)namer.strings);
    return namer.names;
}

void profile_names_free(struct profile_names *names) {
    free(names->modules);
    free(names->qualities);
    free(names->frames);
}
