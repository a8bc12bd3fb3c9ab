#include "report/parse/profile.h"

#include "report/base/text.h"
#include "report/parse/details.h"
#include "report/parse/lengths.h"
#include "sampler/format/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PROFILE_BYTES ((uint64_t)UINT32_MAX * HS_WORD_BYTES)

struct parser {
    const char *bytes;
    struct profile *profile;
    // For each word that starts a record already accepted: the record's index plus one.
    uint32_t *indexes;
    size_t word_count;
    hs_ref previous; // the record before the one that is being accepted, or zero
};

static const void *record_at(const struct parser *parser, size_t word) {
    return parser->bytes + word * HS_WORD_BYTES;
}

// The kind that a short form stands for.
static unsigned full_kind(unsigned kind) {
    if (kind == HS_KIND_CALLEE) return HS_KIND_FRAME;
    return kind == HS_KIND_EXACT_SITE ? HS_KIND_SITE : kind;
}

// Fails unless the reference is to nothing, or to an accepted record of this kind.
static bool follow(const struct parser *parser, hs_ref ref, unsigned kind, uint32_t *index) {
    *index = NONE;
    if (!ref) return true;
    if (ref >= parser->word_count || !parser->indexes[ref]) return false;
    *index = parser->indexes[ref] - 1;
    return full_kind(((const struct hs_record *)record_at(parser, ref))->kind) == kind;
}

// Each accept_ function returns the record's index among those of its kind, or NONE if it is bad.
static uint32_t accept_text(const struct hs_text *text, size_t bytes) {
    return text->bytes <= bytes - sizeof *text ? 0 : NONE;
}

static uint32_t accept_module(struct profile *profile, const struct hs_module *module,
                              size_t bytes) {
    size_t fixed = offsetof(struct hs_module, path);
    if (module->build_id_bytes > HS_MAX_BUILD_ID_BYTES ||
        !memchr(module->path, '\0', bytes - fixed))
        return NONE;
    PUSH(profile->modules, (struct profile_module){.record = module});
    return (uint32_t)profile->modules.count - 1;
}

static uint32_t accept_python_function(struct profile *profile,
                                       const struct hs_python_function *function, size_t bytes) {
    size_t room = bytes - sizeof *function, name_bytes = strnlen(function->text, room);
    if (name_bytes != function->name_bytes || name_bytes == room) return NONE;
    const char *file = function->text + name_bytes + 1;
    if (!memchr(file, '\0', room - name_bytes - 1)) return NONE;
    PUSH(profile->python_functions, (struct profile_python_function){function->text, file});
    return (uint32_t)profile->python_functions.count - 1;
}

// A frame's code is in a module or in a Python function.
static bool follow_code(const struct parser *parser, hs_ref ref, struct profile_frame *frame) {
    uint32_t index;
    frame->module = follow(parser, ref, HS_KIND_MODULE, &index) ? index : NONE;
    frame->python_function = follow(parser, ref, HS_KIND_PYTHON_FUNCTION, &index) ? index : NONE;
    return frame->module != NONE || frame->python_function != NONE;
}

static uint32_t add_frame(struct profile *profile, struct profile_frame frame) {
    frame.depth = 1;
    if (frame.caller != NONE) frame.depth += profile->frames.items[frame.caller].depth;
    if (frame.depth > HS_MAX_DEPTH) return NONE;
    if (frame.module != NONE) profile->modules.items[frame.module].has_frames = true;
    PUSH(profile->frames, frame);
    return (uint32_t)profile->frames.count - 1;
}

static uint32_t accept_frame(struct parser *parser, const struct hs_frame *record) {
    struct profile_frame frame = {.offset = record->offset};
    if (!follow(parser, record->caller, HS_KIND_FRAME, &frame.caller) ||
        !follow_code(parser, record->module, &frame))
        return NONE;
    return add_frame(parser->profile, frame);
}

static uint32_t accept_callee(struct parser *parser, const struct hs_callee *record) {
    uint32_t caller;
    if (!follow(parser, parser->previous, HS_KIND_FRAME, &caller) || caller == NONE) return NONE;
    struct profile_frame frame = parser->profile->frames.items[caller];
    frame.caller = caller;
    frame.offset = record->offset;
    return add_frame(parser->profile, frame);
}

// A site's own record knows only the intervals at which it was hit. Without its thread's widest,
// the process's stands in. No more can have been missed than was allocated.
static double widest_interval(const struct hs_header *header, const struct hs_thread *thread) {
    if (thread && thread->max_interval_bytes)
        return fmin((double)thread->max_interval_bytes, (double)header->allocated_bytes);
    return fmin(fmax(header->max_interval_bytes, (double)header->changed_interval_bytes),
                (double)header->allocated_bytes);
}

static void set_rivals(struct profile_site *site, const struct hs_rival rivals[2],
                       const struct hs_header *header) {
    memcpy(site->rivals, rivals, sizeof site->rivals);
    if (hs_rival_is_due(site->changed_ns, header))
        hs_rivals_update(site->rivals, site->views[VIEW_LIVE].bytes, header);
}

static uint32_t accept_site(struct parser *parser, const struct hs_site *record) {
    if (record->stack_end > HS_STACK_OVERFLOW) return NONE;
    struct profile *profile = parser->profile;
    bool changed_since_peak = record->peak_generation >= profile->header.peak_generation;
    struct profile_site site = {
        .stack_end = (enum hs_stack_end)record->stack_end,
        .max_interval_bytes = record->max_interval_bytes,
        .changed_ns = record->changed_ns,
        .lacks_history = record->lacks_history,
        .views = {[VIEW_TOTAL] = record->total,
                  [VIEW_LIVE] = record->live,
                  [VIEW_PEAK] = changed_since_peak ? record->at_peak : record->live,
                  [VIEW_TEMPORARY] = record->temporary},
    };
    set_rivals(&site, record->rivals, &profile->header);
    uint32_t thread;
    if (!follow(parser, record->frame, HS_KIND_FRAME, &site.frame) ||
        !follow(parser, record->thread, HS_KIND_THREAD, &thread) ||
        !clean_sum(&site.max_interval_bytes, MAX_SUM))
        return NONE;
    if (thread != NONE) site.thread = profile->threads.items[thread];
    site.max_interval_bytes =
        fmax(site.max_interval_bytes, widest_interval(&profile->header, site.thread));
    for (enum view view = 0; view < VIEW_COUNT; view++)
        if (!clean_tally(&site.views[view])) return NONE;
    // `total` lies first in the record, so a busy writer may have added to the rest since. But a
    // block that survived thinning rightly weighs more there than in `total`.
    bool is_thinned = profile->header.notices & HS_NOTICE_THINNED;
    for (enum view view = VIEW_LIVE; view < VIEW_COUNT && !is_thinned; view++)
        if (site.views[view].bytes > site.views[VIEW_TOTAL].bytes)
            site.views[VIEW_TOTAL] = site.views[view];
    PUSH(profile->sites, site);
    return (uint32_t)profile->sites.count - 1;
}

static struct hs_tally exact_tally(uint64_t bytes, uint64_t count) {
    return (struct hs_tally){
        .bytes = (double)bytes, .count = (double)count, .samples = (double)count};
}

static uint32_t accept_exact_site(struct parser *parser, const struct hs_exact_site *record) {
    const struct hs_site site = {
        .frame = record->frame,
        .thread = record->thread,
        .stack_end = record->stack_end,
        .lacks_history = record->lacks_history,
        .peak_generation = record->peak_generation,
        .changed_ns = record->changed_ns,
        .total = exact_tally(record->total_bytes, record->total_count),
        .live = exact_tally(record->live_bytes, record->live_count),
        .at_peak = exact_tally(record->at_peak_bytes, record->at_peak_count),
        .temporary = exact_tally(record->temporary_bytes, record->temporary_count)};
    return accept_site(parser, &site);
}

static uint32_t accept_rivals(struct parser *parser, const struct hs_site_rivals *record) {
    uint32_t site;
    if (!follow(parser, record->site, HS_KIND_SITE, &site) || site == NONE) return NONE;
    set_rivals(&parser->profile->sites.items[site], record->rivals, &parser->profile->header);
    return 0;
}

static uint32_t accept_thread(struct profile *profile, const struct hs_thread *thread) {
    PUSH(profile->threads, thread);
    return (uint32_t)profile->threads.count - 1;
}

static uint32_t accept_detail(struct parser *parser, const void *start) {
    const struct hs_record *record = start;
    struct profile *profile = parser->profile;
    uint32_t site;
    if (!is_sound_detail(record)) return NONE;
    switch (record->kind) {
    case HS_KIND_SAMPLE: PUSH(profile->samples, (struct profile_sample){start, NONE}); break;
    case HS_KIND_SIZE_CLASS:
        if (!follow(parser, ((const struct hs_size_class *)start)->site, HS_KIND_SITE, &site))
            return NONE;
        PUSH(profile->size_classes, (struct profile_size_class){start, site});
        break;
    case HS_KIND_HISTORY:
        if (!follow(parser, ((const struct hs_history *)start)->site, HS_KIND_SITE, &site) ||
            site == NONE)
            return NONE;
        profile->sites.items[site].history = start;
        break;
    case HS_KIND_MAPPING: PUSH(profile->mappings, (struct profile_mapping){start, NONE}); break;
    case HS_KIND_RESIDENT:
        profile->breakdown = &((const struct hs_resident *)start)->breakdown;
        break;
    case HS_KIND_TIMELINE: profile->timeline = start; break;
    default: PUSH(profile->epochs, start);
    }
    return 0;
}

static uint32_t accept_mapped_site(struct parser *parser, const struct hs_mapped_site *record) {
    uint32_t site;
    if (!follow(parser, record->site, HS_KIND_SITE, &site) || site == NONE) return NONE;
    bool changed_since_peak = record->generation >= parser->profile->header.mapped_generation;
    struct hs_mapped_sum sum = changed_since_peak ? record->at_peak : record->now;
    struct hs_tally *tally = &parser->profile->sites.items[site].views[VIEW_MAPPED_PEAK];
    *tally = exact_tally(sum.bytes, sum.ranges);
    return clean_tally(tally) ? 0 : NONE;
}

static uint32_t accept_snapshot(struct profile *profile, const struct stored_snapshot *record,
                                size_t word) {
    if (record->signal > MAX_SIGNAL) return NONE;
    profile->recorded_bytes = word * HS_WORD_BYTES;
    profile->signal = record->signal;
    profile->caught_running = record->was_running;
    return 0;
}

static uint32_t accept_name(struct profile *profile, const struct stored_name *name, size_t bytes) {
    if (!memchr(name->text, '\0', bytes - sizeof *name)) return NONE;
    PUSH(profile->names, name->text);
    return (uint32_t)profile->names.count - 1;
}

static uint32_t accept_quality(struct parser *parser, const struct stored_quality *record) {
    uint32_t index;
    if (record->quality > SYMBOLS_CHANGED ||
        !follow(parser, record->module, HS_KIND_MODULE, &index) || index == NONE)
        return NONE;
    parser->profile->modules.items[index].is_stored = true;
    parser->profile->modules.items[index].stored_quality = (enum symbol_quality)record->quality;
    return 0;
}

static uint32_t accept_address(struct parser *parser, const struct stored_address *record,
                               size_t bytes) {
    if (!record->count || record->count > MAX_INLINE_DEPTH ||
        record->count * sizeof *record->places > bytes - sizeof *record)
        return NONE;
    struct profile *profile = parser->profile;
    struct profile_address address = {.offset = record->offset,
                                      .first_place = (uint32_t)profile->places.count,
                                      .place_count = record->count};
    if (!follow(parser, record->module, HS_KIND_MODULE, &address.module) || address.module == NONE)
        return NONE;
    for (uint32_t i = 0; i < record->count; i++) {
        const struct stored_place *stored = &record->places[i];
        struct profile_place place = {.line = stored->line};
        if (!follow(parser, stored->function, KIND_NAME, &place.function) ||
            !follow(parser, stored->symbol, KIND_NAME, &place.symbol) ||
            !follow(parser, stored->file, KIND_NAME, &place.file))
            return NONE;
        PUSH(profile->places, place);
    }
    PUSH(profile->addresses, address);
    return 0;
}

void words_append(word_list *list, const uint64_t *words, size_t count) {
    if (!count) return;
    list->items = with_room(list->items, list->count + count, &list->capacity, sizeof *words);
    memcpy(list->items + list->count, words, count * sizeof *words);
    list->count += count;
}

static uint32_t accept_scan(struct profile *profile, const struct stored_scan *piece,
                            size_t bytes) {
    words_append(&profile->scan, piece->words, (bytes - sizeof *piece) / HS_WORD_BYTES);
    return 0;
}

// The command's records come after the library's, and begin with a KIND_SNAPSHOT.
static bool is_in_order(const struct profile *profile, unsigned kind) {
    bool in_snapshot_part = profile->recorded_bytes < profile->header.used_bytes;
    if (in_snapshot_part) return kind > KIND_SNAPSHOT;
    return kind <= KIND_SNAPSHOT || kind > KIND_SCAN;
}

// A copy of an older, shorter record, with zero in the fields that it lacks.
static const void *widened(struct profile *profile, const void *record, size_t bytes,
                           size_t wider_bytes) {
    void *copy = memcpy(zeroed(wider_bytes, 1), record, bytes);
    PUSH(profile->widened, copy);
    return copy;
}

static uint32_t accept_record(struct parser *parser, size_t word) {
    const struct hs_record *record = record_at(parser, word);
    size_t bytes = (size_t)record->words * HS_WORD_BYTES;
    if (!is_in_order(parser->profile, record->kind)) return NONE;
    const struct record_length *length = record_length_of(record->kind);
    if (!length) return 0;
    if (bytes < length->least_bytes) return NONE;
    const void *start =
        bytes < length->bytes ? widened(parser->profile, record, bytes, length->bytes) : record;
    switch (record->kind) {
    case HS_KIND_TEXT: return accept_text(start, bytes);
    case HS_KIND_MODULE: return accept_module(parser->profile, start, bytes);
    case HS_KIND_PYTHON_FUNCTION: return accept_python_function(parser->profile, start, bytes);
    case HS_KIND_FRAME: return accept_frame(parser, start);
    case HS_KIND_THREAD: return accept_thread(parser->profile, start);
    case HS_KIND_SITE: return accept_site(parser, start);
    case HS_KIND_CALLEE: return accept_callee(parser, start);
    case HS_KIND_EXACT_SITE: return accept_exact_site(parser, start);
    case HS_KIND_RIVALS: return accept_rivals(parser, start);
    case HS_KIND_MAPPED_SITE: return accept_mapped_site(parser, start);
    case HS_KIND_MAPPING:
    case HS_KIND_RESIDENT:
    case HS_KIND_SAMPLE:
    case HS_KIND_SIZE_CLASS:
    case HS_KIND_HISTORY:
    case HS_KIND_TIMELINE:
    case HS_KIND_EPOCH: return accept_detail(parser, start);
    case KIND_SNAPSHOT: return accept_snapshot(parser->profile, start, word);
    case KIND_NAME: return accept_name(parser->profile, start, bytes);
    case KIND_MODULE_QUALITY: return accept_quality(parser, start);
    case KIND_ADDRESS: return accept_address(parser, start, bytes);
    case KIND_LEFT_OUT: parser->profile->is_from_partial_set = true; return 0;
    case KIND_SCAN: return accept_scan(parser->profile, start, bytes);
    default: return NONE;
    }
}

static char *parse_records(struct parser *parser) {
    size_t word = parser->profile->header.header_bytes / HS_WORD_BYTES;
    while (word < parser->word_count) {
        const struct hs_record *record = record_at(parser, word);
        bool fits = record->words && record->words <= parser->word_count - word;
        uint32_t index = fits ? accept_record(parser, word) : NONE;
        if (index == NONE)
            return text_format("is damaged: the record at byte %zu is not valid",
                               word * HS_WORD_BYTES);
        parser->indexes[word] = index + 1;
        parser->previous = (hs_ref)word;
        word += record->words;
    }
    return NULL;
}

// A sample's record is reused, so its site may come after it, or be newer than the header.
static char *follow_samples(const struct parser *parser) {
    struct profile *profile = parser->profile;
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct profile_sample *sample = &profile->samples.items[i];
        if (sample->record->site < profile->recorded_bytes / HS_WORD_BYTES &&
            !follow(parser, sample->record->site, HS_KIND_SITE, &sample->site))
            return text_copy("is damaged: the record of a live block is not valid");
    }
    return NULL;
}

// So is a mapping's. Those in use stay in the list, and make up their sites' mapped view.
static char *follow_mappings(const struct parser *parser) {
    struct profile *profile = parser->profile;
    size_t kept = 0;
    for (size_t i = 0; i < profile->mappings.count; i++) {
        const struct hs_mapping *record = profile->mappings.items[i].record;
        uint32_t site;
        if (!record->site || record->site >= profile->recorded_bytes / HS_WORD_BYTES) continue;
        if (!follow(parser, record->site, HS_KIND_SITE, &site) ||
            !add_mapping(&profile->sites.items[site].views[VIEW_MAPPED], record))
            return text_copy("is damaged: the record of a mapping is not valid");
        profile->mappings.items[kept++] = (struct profile_mapping){record, site};
    }
    profile->mappings.count = kept;
    return NULL;
}

static bool follow_text(const struct parser *parser, hs_ref ref, const struct hs_text **text) {
    uint32_t index;
    if (!follow(parser, ref, HS_KIND_TEXT, &index)) return false;
    *text = ref ? record_at(parser, ref) : NULL;
    return true;
}

static char *follow_header(const struct parser *parser) {
    struct profile *profile = parser->profile;
    if (follow_text(parser, profile->header.command, &profile->command) &&
        follow_text(parser, profile->header.shadowing_path, &profile->shadowing_path) &&
        follow(parser, profile->header.program, HS_KIND_MODULE, &profile->program))
        return NULL;
    return text_copy("is damaged: its header refers to a record that is not there");
}

static bool clean_header(struct hs_header *header) {
    return header->version && header->header_bytes >= sizeof *header &&
           header->header_bytes % HS_WORD_BYTES == 0 && header->used_bytes % HS_WORD_BYTES == 0 &&
           header->used_bytes >= header->header_bytes && header->used_bytes <= MAX_PROFILE_BYTES &&
           header->end <= HS_END_DETACHED && clean_sum(&header->live_bytes, MAX_SUM) &&
           clean_sum(&header->peak_bytes, MAX_SUM) &&
           clean_sum(&header->split_peak_bytes, MAX_SUM) &&
           clean_sum(&header->live_variance, MAX_SUM * MAX_SUM) &&
           clean_sum(&header->max_interval_bytes, MAX_SUM);
}

bool is_snapshot(const struct hs_header *header) {
    return memcmp(header->magic, SNAPSHOT_MAGIC, HS_MAGIC_BYTES) == 0;
}

bool begins_as_profile(const void *bytes, size_t file_bytes) {
    size_t magic_bytes = file_bytes < HS_MAGIC_BYTES ? file_bytes : HS_MAGIC_BYTES;
    return memcmp(bytes, HS_MAGIC, magic_bytes) == 0 ||
           memcmp(bytes, SNAPSHOT_MAGIC, magic_bytes) == 0;
}

char *profile_parse_header(const void *bytes, size_t file_bytes, struct hs_header *header) {
    if (!file_bytes) return text_copy("is empty");
    if (!begins_as_profile(bytes, file_bytes)) return text_copy("is not a heapsieve profile");
    *header = (struct hs_header){0};
    memcpy(header, bytes, file_bytes < sizeof *header ? file_bytes : sizeof *header);
    if (header->version > HS_FORMAT_VERSION)
        return text_format("is in a newer format (version %" PRIu32 ") than this heapsieve reads "
                           "(version %d). Use the heapsieve that recorded it.",
                           header->version, HS_FORMAT_VERSION);
    if (file_bytes < sizeof *header)
        return text_format("is cut off: it ends inside its header, after %zu bytes", file_bytes);
    if (!clean_header(header)) return text_copy("is damaged: its header is not valid");
    if (file_bytes < header->used_bytes)
        return text_format("is cut off: it has %zu of its %" PRIu64 " bytes", file_bytes,
                           header->used_bytes);
    return NULL;
}

char *profile_parse(const void *bytes, size_t file_bytes, struct profile *profile) {
    *profile = (struct profile){0};
    char *problem = profile_parse_header(bytes, file_bytes, &profile->header);
    if (problem) return problem;
    profile->recorded_bytes = profile->header.used_bytes;
    profile->caught_running = profile->header.flags & HS_FLAG_COPY;
    size_t words = profile->header.used_bytes / HS_WORD_BYTES;
    struct parser parser = {bytes, profile, zeroed(words, sizeof *parser.indexes), words, 0};
    problem = parse_records(&parser);
    if (!problem) problem = follow_samples(&parser);
    if (!problem) problem = follow_mappings(&parser);
    if (!problem) problem = follow_header(&parser);
    free(parser.indexes);
    return problem;
}

void profile_free(struct profile *profile) {
    for (size_t i = 0; i < profile->widened.count; i++) free(profile->widened.items[i]);
    free((void *)profile->widened.items);
    free(profile->modules.items);
    free(profile->python_functions.items);
    free(profile->frames.items);
    free(profile->sites.items);
    free((void *)profile->threads.items);
    free(profile->samples.items);
    free(profile->mappings.items);
    free(profile->size_classes.items);
    free((void *)profile->epochs.items);
    free((void *)profile->names.items);
    free(profile->places.items);
    free(profile->addresses.items);
    free(profile->scan.items);
}
