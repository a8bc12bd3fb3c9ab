#include "report/leaks/suppressions.h"

#include "report/base/text.h"
#include "report/symbolize/demangle.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *trimmed(char *text) {
    text += strspn(text, BLANKS);
    for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]);) text[--end] = '\0';
    return text;
}

static char *parse_line(struct suppressions *suppressions, char *line, size_t number) {
    if (starts_with(line, BYTE_ORDER_MARK)) line += strlen(BYTE_ORDER_MARK);
    // A name may hold a hash, as in {lambda()#1}.
    char *hash = strchr(line, '#');
    while (hash && hash != line && !strchr(BLANKS, hash[-1])) hash = strchr(hash + 1, '#');
    if (hash) *hash = '\0';
    line = trimmed(line);
    if (!*line) return NULL;
    size_t kind_bytes = strcspn(line, ":" BLANKS);
    char *colon = line + kind_bytes + strspn(line + kind_bytes, BLANKS);
    if (kind_bytes != strlen("leak") || strncasecmp(line, "leak", kind_bytes) != 0 || *colon != ':')
        return text_format("line %zu, \"%.60s\", is not a suppression. Try leak:FUNCTION.", number,
                           line);
    const char *pattern = trimmed(colon + 1);
    if (!*pattern) return text_format("line %zu has no pattern. Try leak:FUNCTION.", number);
    PUSH(suppressions->patterns, text_copy(pattern));
    return NULL;
}

char *suppressions_parse(struct suppressions *suppressions, FILE *in) {
    char *text = NULL, *problem = NULL;
    size_t capacity = 0, number = 0;
    for (ssize_t bytes; !problem && (bytes = getline(&text, &capacity, in)) > 0;) {
        if (strlen(text) != (size_t)bytes)
            problem = text_copy("holds NUL bytes, as UTF-16 does. Save it as UTF-8.");
        // A CR ends a line too, with an LF or without.
        for (char *rest = text; !problem && rest && *rest;) {
            char *line = strsep(&rest, "\r");
            if (rest && *rest == '\n') rest++;
            problem = parse_line(suppressions, line, ++number);
        }
    }
    free(text);
    return !problem && ferror(in) ? text_format("cannot be read: %s", strerror(errno)) : problem;
}

bool pattern_matches(const char *pattern, const char *text) {
    if (!text) return false;
    bool is_tied = *pattern == '^';
    for (pattern += is_tied;; pattern++, is_tied = false) {
        size_t bytes = strcspn(pattern, "*"), left = strlen(text);
        if (!pattern[bytes] && bytes && pattern[bytes - 1] == '$')
            return (is_tied ? left == bytes - 1 : left >= bytes - 1) &&
                   memcmp(text + left - (bytes - 1), pattern, bytes - 1) == 0;
        const char *found = memmem(text, is_tied && bytes < left ? bytes : left, pattern, bytes);
        pattern += bytes;
        if (!found || !*pattern) return found;
        text = found + bytes;
    }
}

static bool is_suppressed(const struct suppressions *suppressions, const struct model *model,
                          const struct frame *frame) {
    // Only a template's symbol holds a return type, and LeakSanitizer's names include it.
    bool is_template = suppressions->patterns.count && frame->symbol && frame->function &&
                       strchr(frame->function, '<');
    char *typed = is_template ? name_with_return_type(frame->symbol) : NULL;
    bool found = false;
    const char *names[] = {frame->function, frame->symbol, typed, frame->file,
                           model->modules.items[frame->module].path};
    for (size_t i = 0; i < suppressions->patterns.count; i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            found |= pattern_matches(suppressions->patterns.items[i], names[j]);
    free(typed);
    return found;
}

bool *suppressed_sites(const struct suppressions *suppressions, const struct model *model) {
    bool *frames = zeroed(model->frames.count, sizeof *frames);
    bool *nodes = zeroed(model->nodes.count, sizeof *nodes);
    for (size_t i = 0; i < model->frames.count; i++)
        frames[i] = is_suppressed(suppressions, model, &model->frames.items[i]);
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.items[i];
        nodes[i] = node->caller != NONE && nodes[node->caller];
        for (uint32_t j = node->frame; j != NONE; j = model->frames.items[j].inlined_into)
            nodes[i] |= frames[j];
    }
    bool *sites = zeroed(model->sites.count, sizeof *sites);
    for (size_t i = 0; i < model->sites.count; i++)
        sites[i] = model->sites.items[i].node != NONE && nodes[model->sites.items[i].node];
    free(frames);
    free(nodes);
    return sites;
}

void suppressions_free(struct suppressions *suppressions) {
    for (size_t i = 0; i < suppressions->patterns.count; i++) free(suppressions->patterns.items[i]);
    free((void *)suppressions->patterns.items);
}
