#include "sampler/os/line.h"

#include "sampler/os/system.h"

#include <string.h>

struct hs_line hs_line_in(char *text, size_t capacity) {
    text[0] = '\0';
    return (struct hs_line){.text = text, .capacity = capacity};
}

void hs_line_add_bytes(struct hs_line *line, const char *text, size_t bytes) {
    size_t room = line->capacity - 1 - line->bytes;
    if (bytes > room) {
        bytes = room;
        line->cut = true;
    }
    memcpy(line->text + line->bytes, text, bytes);
    line->bytes += bytes;
    line->text[line->bytes] = '\0';
}

void hs_line_add(struct hs_line *line, const char *text) {
    hs_line_add_bytes(line, text, strlen(text));
}

void hs_line_add_all(struct hs_line *line, const char *const *texts) {
    while (*texts) hs_line_add(line, *texts++);
}

void hs_line_add_number(struct hs_line *line, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    hs_line_add_bytes(line, digits + first, sizeof digits - first);
}

void hs_line_add_absolute(struct hs_line *line, const char *path) {
    char *directory = line->text + line->bytes;
    if (path[0] != '/' && HS_SYSCALL(getcwd, directory, line->capacity - line->bytes) > 0 &&
        directory[0] == '/') {
        line->bytes += strlen(directory);
        if (directory[1]) hs_line_add(line, "/");
        while (path[0] == '.' && path[1] == '/') path += 2;
    }
    hs_line_add(line, path);
}
