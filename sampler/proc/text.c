#include "sampler/proc/text.h"

#include "sampler/os/syscall.h"

#include <fcntl.h>
#include <string.h>

static long open_to_read(int directory, const char *path) {
    return HS_SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC);
}

long hs_proc_read(const char *path, char *text, size_t capacity) {
    long descriptor = open_to_read(AT_FDCWD, path);
    long bytes = descriptor < 0 ? descriptor : HS_SYSCALL(read, descriptor, text, capacity - 1);
    if (descriptor >= 0) HS_SYSCALL(close, descriptor);
    text[bytes > 0 ? bytes : 0] = '\0';
    return bytes;
}

uint64_t hs_take_number(const char **text, unsigned base) {
    *text += strspn(*text, " \t");
    uint64_t number = 0;
    for (;; ++*text) {
        char c = **text;
        unsigned digit = c >= '0' && c <= '9' ? (unsigned)(c - '0') : (unsigned)(c - 'a' + 10);
        if (digit >= base || (c > '9' && c < 'a')) return number;
        number = number * base + digit;
    }
}

const char *hs_skip_fields(const char *text, int count) {
    while (count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

int hs_proc_lines(int directory, const char *path, char *text, size_t read_bytes,
                  hs_line_visitor *visit, void *data) {
    long descriptor = open_to_read(directory, path), bytes = 0;
    if (descriptor < 0) return (int)descriptor;
    int result = 0;
    for (size_t kept = 0;
         !result && (bytes = HS_SYSCALL(read, descriptor, text + kept, read_bytes)) > 0;) {
        char *line = text, *end = text + kept + bytes, *stop;
        for (; !result && (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = '\0';
            result = visit(line, data);
        }
        kept = (size_t)(end - line);
        if (!result && kept + read_bytes > HS_LINES_BYTES) result = -ENAMETOOLONG;
        if (!result) memmove(text, line, kept);
    }
    HS_SYSCALL(close, descriptor);
    return result ? result : (int)bytes;
}
