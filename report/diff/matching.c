#include "report/diff/matching.h"

#include "report/base/text.h"
#include "report/model/python.h"
#include "report/model/short_name.h"

#include <stdlib.h>
#include <string.h>

enum { RUST_HASH_DIGITS = 16 };

// All the modules that bear one name, on either side.
struct file {
    const char *name;
    const char *build_id; // the first seen
    bool is_rebuilt;
    bool lost_names; // on one side at least, so the other side's would match nothing
};

static void cut_at(char *name, const char *mark) {
    char *found = strstr(name, mark);
    if (found && found != name) *found = '\0';
}

static bool cut_number(char *name) {
    char *dot = strrchr(name, '.');
    if (!dot || dot == name || !dot[1] || dot[1 + strspn(dot + 1, "0123456789")]) return false;
    *dot = '\0';
    return true;
}

// The symbolizer has already dropped the commonest suffixes.
char *lasting_name(const char *function) {
    static const char *const marks[] = {" [clone ", ".__uniq.", ".specialized.", "._omp_fn."};
    char *name = text_copy(function);
    for (size_t i = 0; i < COUNT_OF(marks); i++) cut_at(name, marks[i]);
    while (cut_number(name)) continue;
    size_t bytes = strlen(name), hash_bytes = strlen("::h") + RUST_HASH_DIGITS;
    char *hash = bytes > hash_bytes ? name + bytes - hash_bytes : NULL;
    if (hash && starts_with(hash, "::h") &&
        strspn(hash + strlen("::h"), "0123456789abcdef") == RUST_HASH_DIGITS)
        *hash = '\0';
    return name;
}

// Without its directory or a library's version. The program may have been renamed, too.
static const char *module_name(const struct model models[SIDES], enum side side, uint32_t module,
                               struct string_pool *strings) {
    uint32_t program = first_process(&models[AFTER])->program;
    if (module == first_process(&models[side])->program && program != NONE) {
        side = AFTER;
        module = program;
    }
    const char *path = models[side].modules.items[module].path;
    const char *name = path ? file_name(path) : "generated code", *suffix = strstr(name, ".so.");
    return intern_bytes(strings, name,
                        suffix ? (size_t)(suffix - name) + strlen(".so") : strlen(name));
}

static const char *frame_name(const struct frame *frame, const struct file *file,
                              struct matching *matching, struct string_pool *strings) {
    char *text;
    if (frame->is_python) {
        text = python_label(frame);
    } else if (frame->function && !file->lost_names) {
        text = lasting_name(frame->function);
    } else if (file->is_rebuilt) {
        text = text_format("[%s]", file->name);
        intern(&matching->blurred, file->name);
    } else {
        text = text_format("%s+0x%llx", file->name, (unsigned long long)frame->address);
    }
    const char *name = intern(strings, text);
    free(text);
    return name;
}

// Numbers a function's name without its scopes and parameters, together with its source's name.
static void number_stem(struct index *stems, const char *function, const char *file,
                        struct string_pool *strings, uint32_t *number) {
    char *name = short_name(function);
    const char *colon = strrchr(name, ':'), *stem = intern(strings, colon ? colon + 1 : name);
    free(name);
    INDEX_ADD(stems, number, (uintptr_t)stem, (uintptr_t)intern(strings, file_name(file)));
}

// gcc gives an inlined copy of a static C++ function only its bare name. It takes the full name
// of the function in the same source that has that stem, if there is just one.
static void qualify_inlined(const struct model models[SIDES], struct matching *matching,
                            struct string_pool *strings) {
    struct index stems = {0};
    VECTOR(const char *) full_names = {0}; // NULL where there are several
    for (int pass = 0; pass < 2 * SIDES; pass++) {
        enum side side = (enum side)(pass % SIDES);
        bool is_collecting = pass < SIDES;
        for (size_t i = 0; i < models[side].frames.count; i++) {
            const struct frame *frame = &models[side].frames.items[i];
            const char **name = &matching->names[side][i];
            bool is_full = strchr(*name, '(');
            if (!frame->file || frame->is_python || is_full != is_collecting) continue;
            if (!is_full && frame->inlined_into == NONE) continue;
            uint32_t number;
            number_stem(&stems, *name, frame->file, strings, &number);
            if (number >= full_names.count) PUSH(full_names, is_full ? *name : NULL);
            const char **full = &full_names.items[number];
            if (is_full && *full != *name) *full = NULL;
            if (!is_full && *full) *name = *full;
        }
    }
    free((void *)full_names.items);
    index_free(&stems);
}

struct matching matching_new(const struct model models[SIDES], struct string_pool *strings) {
    struct matching matching = {0};
    struct index index = {0};
    struct file *files =
        zeroed(models[BEFORE].modules.count + models[AFTER].modules.count, sizeof *files);
    uint32_t *file_of[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        file_of[side] = zeroed(models[side].modules.count, sizeof(uint32_t));
        for (uint32_t i = 0; i < models[side].modules.count; i++) {
            const struct module *module = &models[side].modules.items[i];
            const char *name = module_name(models, side, i, strings);
            const char *build_id = intern(strings, module->build_id);
            if (INDEX_ADD(&index, &file_of[side][i], (uintptr_t)name))
                files[file_of[side][i]] = (struct file){.name = name, .build_id = build_id};
            struct file *file = &files[file_of[side][i]];
            file->is_rebuilt |= !build_id || build_id != file->build_id;
            file->lost_names |=
                module->has_frames && module->path &&
                (module->quality == SYMBOLS_MISSING || module->quality == SYMBOLS_CHANGED);
        }
    }
    for (enum side side = 0; side < SIDES; side++) {
        matching.names[side] = (const char **)zeroed(models[side].frames.count, sizeof(char *));
        for (size_t i = 0; i < models[side].frames.count; i++) {
            const struct frame *frame = &models[side].frames.items[i];
            matching.names[side][i] =
                frame_name(frame, &files[file_of[side][frame->module]], &matching, strings);
        }
        free(file_of[side]);
    }
    qualify_inlined(models, &matching, strings);
    free(files);
    index_free(&index);
    return matching;
}

void matching_free(struct matching *matching) {
    for (enum side side = 0; side < SIDES; side++) free((void *)matching->names[side]);
    string_pool_free(&matching->blurred);
}
