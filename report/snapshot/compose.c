#include "report/snapshot/compose.h"

#include "report/base/error.h"
#include "report/model/profile_names.h"

#include <stdlib.h>
#include <string.h>

struct composer {
    const struct model *model;
    const struct profile_file *file;
    byte_list image;
    struct index names; // by the model's pointer
    VECTOR(hs_ref) name_refs;
};

// The new record is zero after its start, and may move when another is added.
static void *add_record(struct composer *composer, uint16_t kind, size_t bytes) {
    byte_list *image = &composer->image;
    size_t words = (bytes + HS_WORD_BYTES - 1) / HS_WORD_BYTES, at = image->count;
    image->count += words * HS_WORD_BYTES;
    image->items = with_room(image->items, image->count, &image->capacity, 1);
    struct hs_record *record = memset(image->items + at, 0, image->count - at);
    *record = (struct hs_record){kind, (uint16_t)words};
    return record;
}

// A name that is longer than a record can be is cut.
static hs_ref add_name(struct composer *composer, const char *text) {
    uint32_t number;
    if (!text) return 0;
    if (INDEX_ADD(&composer->names, &number, (uintptr_t)text)) {
        PUSH(composer->name_refs, (hs_ref)(composer->image.count / HS_WORD_BYTES));
        size_t bytes = strnlen(text, HS_MAX_RECORD_BYTES - sizeof(struct stored_name) - 1);
        struct stored_name *name = add_record(composer, KIND_NAME, sizeof *name + bytes + 1);
        memcpy(name->text, text, bytes);
    }
    return composer->name_refs.items[number];
}

static hs_ref module_ref(const struct composer *composer, size_t module) {
    const char *record = (const char *)composer->file->profile.modules.items[module].record;
    return (hs_ref)((record - composer->file->image.items) / HS_WORD_BYTES);
}

static void add_address(struct composer *composer, const struct profile_frame *at,
                        uint32_t innermost) {
    struct stored_place places[MAX_INLINE_DEPTH];
    uint32_t count = 0;
    for (uint32_t i = innermost; i != NONE && count < MAX_INLINE_DEPTH; count++) {
        const struct frame *frame = &composer->model->frames.items[i];
        places[count].function = add_name(composer, frame->function);
        places[count].symbol = add_name(composer, frame->symbol);
        places[count].file = add_name(composer, frame->file);
        places[count].line = frame->line;
        i = frame->inlined_into;
    }
    struct stored_address *address =
        add_record(composer, KIND_ADDRESS, sizeof *address + count * sizeof *places);
    address->module = module_ref(composer, at->module);
    address->offset = at->offset;
    address->count = count;
    memcpy(address->places, places, count * sizeof *places);
}

static void add_symbols(struct composer *composer, const struct profile_names *names) {
    const struct profile *profile = &composer->file->profile;
    for (size_t i = 0; i < profile->modules.count; i++) {
        if (!profile->modules.items[i].has_frames) continue;
        struct stored_quality *quality = add_record(composer, KIND_MODULE_QUALITY, sizeof *quality);
        quality->module = module_ref(composer, i);
        quality->quality = names->qualities[i];
    }
    struct index seen = {0};
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[i];
        uint32_t number;
        if (frame->module != NONE &&
            INDEX_ADD(&seen, &number, (uint64_t)frame->module << 32 | frame->offset))
            add_address(composer, frame, names->frames[i]);
    }
    index_free(&seen);
}

static void add_scan(struct composer *composer, const word_list *scan) {
    enum { MOST_WORDS = (HS_MAX_RECORD_BYTES - sizeof(struct stored_scan)) / HS_WORD_BYTES };
    for (size_t done = 0; done < scan->count; done += MOST_WORDS) {
        size_t bytes =
            (scan->count - done < MOST_WORDS ? scan->count - done : MOST_WORDS) * HS_WORD_BYTES;
        struct stored_scan *piece = add_record(composer, KIND_SCAN, sizeof *piece + bytes);
        memcpy(piece->words, scan->items + done, bytes);
    }
}

bool compose_snapshot(FILE *out, struct naming *naming, const struct profile_file *file, int signal,
                      bool is_from_partial_set) {
    const struct profile *profile = &file->profile;
    size_t bytes = profile->recorded_bytes;
    struct composer composer = {
        .model = naming->model,
        .file = file,
        .image = {memcpy(zeroed(bytes, 1), file->image.items, bytes), bytes, bytes},
    };
    struct stored_snapshot *facts = add_record(&composer, KIND_SNAPSHOT, sizeof *facts);
    facts->signal = (uint16_t)(signal ? signal : profile->signal);
    facts->was_running = file->running || profile->caught_running;
    if (is_from_partial_set || profile->is_from_partial_set)
        add_record(&composer, KIND_LEFT_OUT, sizeof(struct hs_record));
    struct profile_names names = name_profile(naming, file);
    add_symbols(&composer, &names);
    profile_names_free(&names);
    add_scan(&composer, &profile->scan);

    struct hs_header *header = (struct hs_header *)composer.image.items;
    memcpy(header->magic, SNAPSHOT_MAGIC, sizeof header->magic);
    header->peak_anonymous_bytes = profile->header.peak_anonymous_bytes;
    header->flags &= ~(uint32_t)HS_FLAG_AUTOMATIC;
    header->used_bytes = composer.image.count;
    bool fits = composer.image.count <= MAX_UNPACKED_BYTES;
    if (fits) pack_snapshot(out, &composer.image);
    free(composer.image.items);
    free(composer.name_refs.items);
    index_free(&composer.names);
    return fits || complain("%s is too large for a snapshot, whose limit is %d MiB", file->path,
                            MAX_UNPACKED_BYTES >> 20);
}
