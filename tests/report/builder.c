#include "tests/report/builder.h"

#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM_BYTES = 64 << 20 };

void *add_record(struct hs_header *profile, uint16_t kind, size_t bytes) {
    struct hs_record *record = (void *)((char *)profile + profile->used_bytes);
    *record = (struct hs_record){kind, (uint16_t)((bytes + HS_WORD_BYTES - 1) / HS_WORD_BYTES)};
    profile->used_bytes += (uint64_t)record->words * HS_WORD_BYTES;
    if (profile->used_bytes > ROOM_BYTES) abort();
    return record;
}

hs_ref ref_of(const struct hs_header *profile, const void *record) {
    return (hs_ref)(((const char *)record - (const char *)profile) / HS_WORD_BYTES);
}

struct hs_header *new_profile(const char *program, const char *argument) {
    struct hs_header *profile = calloc(1, ROOM_BYTES);
    *profile = (struct hs_header){.version = HS_FORMAT_VERSION,
                                  .header_bytes = HS_HEADER_BYTES,
                                  .used_bytes = HS_HEADER_BYTES,
                                  .pid = 7,
                                  .depth = 128,
                                  .interval_setting = HS_INTERVAL_EXACT,
                                  .peak_generation = 1,
                                  .end = HS_END_EXIT};
    memcpy(profile->magic, HS_MAGIC, HS_MAGIC_BYTES);
    size_t bytes = strlen(program) + strlen(argument) + 2;
    struct hs_text *command = add_record(profile, HS_KIND_TEXT, sizeof *command + bytes);
    command->bytes = (uint32_t)bytes;
    snprintf(command->text, bytes, "%s%c%s", program, '\0', argument);
    profile->command = ref_of(profile, command);
    return profile;
}

hs_ref add_module(struct hs_header *profile, const char *path) {
    size_t bytes = strlen(path) + 1;
    struct hs_module *module = add_record(profile, HS_KIND_MODULE, sizeof *module + bytes);
    module->end = 1 << 20;
    memcpy(module->path, path, bytes);
    return ref_of(profile, module);
}

hs_ref add_python_function(struct hs_header *profile, const char *name, const char *file) {
    struct hs_python_function *function = add_record(
        profile, HS_KIND_PYTHON_FUNCTION, sizeof *function + strlen(name) + strlen(file) + 2);
    function->name_bytes = (uint32_t)strlen(name);
    stpcpy(stpcpy(function->text, name) + 1, file);
    return ref_of(profile, function);
}

hs_ref add_frame(struct hs_header *profile, hs_ref caller, hs_ref module, uint32_t offset) {
    struct hs_frame *frame = add_record(profile, HS_KIND_FRAME, sizeof *frame);
    *frame = (struct hs_frame){frame->record, caller, module, offset};
    return ref_of(profile, frame);
}

struct hs_site *add_site(struct hs_header *profile, hs_ref frame, double bytes) {
    struct hs_site *site = add_record(profile, HS_KIND_SITE, sizeof *site);
    site->frame = frame;
    site->total = site->live = (struct hs_tally){.bytes = bytes, .count = 1, .samples = 1};
    profile->allocated_bytes += (uint64_t)bytes;
    profile->peak_bytes = profile->live_bytes += bytes;
    profile->samples++;
    return site;
}

void save_profile(const struct hs_header *profile, const char *path) {
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fwrite(profile, 1, profile->used_bytes, file);
    ck_assert_int_eq(fclose(file), 0);
}
