#include "report/model/short_name.h"

#include "report/base/memory.h"
#include "report/base/text.h"
#include "report/model/python.h"
#include "report/symbolize/perf_map.h"

#include <inttypes.h>
#include <string.h>

// From an opening bracket to just past its partner. One with no partner is only text, and stays.
static const char *past_brackets(const char *text) {
    const char *start = text;
    int depth = 0;
    do {
        if (strchr("<([", *text)) depth++;
        if (strchr(">)]", *text) && text[-1] != '-') depth--;
    } while (*++text && depth > 0);
    return depth > 0 ? start : text;
}

// The length of what must be kept whole here, although it holds brackets.
static size_t literal_bytes(const char *text) {
    static const char *const literals[] = {"operator()",        "operator[]", "operator new[]",
                                           "operator delete[]", ".<init>",    ".<clinit>"};
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (starts_with(text, literals[i])) return strlen(literals[i]);
    size_t word = strlen("operator");
    return starts_with(text, "operator") ? word + strspn(text + word, "<>=-") : 0;
}

// The length of what says nothing here.
static size_t noise_bytes(const char *text) {
    static const char *const noises[] = {"(anonymous namespace)::", " const", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(noises); i++)
        if (starts_with(text, noises[i])) return strlen(noises[i]);
    if (starts_with(text, "::<")) return (size_t)(past_brackets(text + 2) - text);
    return strchr("<([", *text) ? (size_t)(past_brackets(text) - text) : 0;
}

static char *append_short(char *out, const char *text, const char *end) {
    while (text < end) {
        size_t kept = literal_bytes(text), dropped = kept ? 0 : noise_bytes(text);
        if (!kept && !dropped) kept = 1;
        if (kept > (size_t)(end - text)) kept = (size_t)(end - text);
        out = mempcpy(out, text, kept);
        text += kept + dropped;
    }
    return out;
}

static bool is_standard_path(const char *path) {
    return starts_with(path, "alloc::") || starts_with(path, "core::") ||
           starts_with(path, "std::") || starts_with(path, "hashbrown::");
}

// The " as " that is outside any brackets, or NULL.
static const char *find_as(const char *text, const char *end) {
    while (text < end && !starts_with(text, " as ")) {
        const char *past = strchr("<([", *text) ? past_brackets(text) : text;
        text = past > text ? past : text + 1;
    }
    return text + strlen(" as ") <= end ? text : NULL;
}

// Of "Type as Trait", the type, unless it has no path, as with T or [u8], or only the trait is the
// user's.
static char *append_owner(char *out, const char *text, const char *end) {
    const char *as = find_as(text, end);
    if (!as) return append_short(out, text, end);
    const char *trait = as + strlen(" as ");
    char *type_end = append_short(out, text, as);
    bool is_extension = is_standard_path(text) && !is_standard_path(trait);
    if (!is_extension && memchr(out, ':', (size_t)(type_end - out))) return type_end;
    return append_short(out, trait, end);
}

// In "<lambda>" and "outer.<locals>.inner", the brackets hold no template's arguments.
static bool is_pythons(const char *function) {
    return !strstr(function, "::") && !strchr(function, '(') &&
           (function[0] == '<' || strstr(function, ".<"));
}

char *short_name(const char *function) {
    if (is_pythons(function)) return text_copy(function);
    size_t bytes = strlen(function);
    char *name = zeroed(bytes + 1, 1), *out = name;
    const char *rest = function[0] == '<' ? past_brackets(function) : function;
    if (rest - function > 2) out = append_owner(out, function + 1, rest - 1);
    out = append_short(out, rest, function + bytes);
    while (out > name && out[-1] == ' ') out--;
    *out = '\0';
    return *name ? name : memcpy(name, function, bytes + 1);
}

bool is_anonymous_frame(const struct frame *frame) {
    return frame->function && frame->file &&
           (strcmp(frame->function, "operator()") == 0 ||
            strcmp(frame->function, ANONYMOUS_FUNCTION) == 0);
}

char *short_name_at(const struct frame *frame) {
    if (frame->is_python) return python_label(frame);
    if (!is_anonymous_frame(frame)) return short_name(frame->function);
    return text_format("%s@%s:%" PRIu32, frame->function, file_name(frame->file), frame->line);
}
