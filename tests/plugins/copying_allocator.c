// An allocator that has its own strdup, as mimalloc has since 2.1.4. That passes by malloc, and
// allows NULL.
#include <stddef.h>

void *__libc_malloc(size_t bytes);

void *malloc(size_t bytes) {
    return __libc_malloc(bytes);
}

char *strndup(const char *string, size_t limit) {
    if (!string) return 0;
    size_t length = 0;
    while (length < limit && string[length]) length++;
    char *copy = __libc_malloc(length + 1);
    if (copy) copy[length] = 0;
    return copy ? __builtin_memcpy(copy, string, length) : 0;
}

char *strdup(const char *string) {
    size_t bytes = string ? __builtin_strlen(string) + 1 : 0;
    char *copy = bytes ? __libc_malloc(bytes) : 0;
    return copy ? __builtin_memcpy(copy, string, bytes) : 0;
}

wchar_t *wcsdup(const wchar_t *string) {
    size_t count = 1;
    while (string[count - 1]) count++;
    wchar_t *copy = __libc_malloc(count * sizeof *copy);
    return copy ? __builtin_memcpy(copy, string, count * sizeof *copy) : 0;
}
