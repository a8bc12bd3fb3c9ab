// Allocation that cannot fail, and growing arrays. Running out of memory ends the command.
#ifndef HEAPSIEVE_REPORT_BASE_MEMORY_H
#define HEAPSIEVE_REPORT_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// All zero is an empty vector. Pushing may move the items; free(vector.items) releases them.
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

// The value must not refer to the vector's own items or count.
#define PUSH(vector, ...)                                                                  \
    do {                                                                                   \
        (vector).items = with_room((vector).items, (vector).count + 1, &(vector).capacity, \
                                   sizeof(__typeof__(*(vector).items)));                   \
        (vector).items[(vector).count++] = (__VA_ARGS__);                                  \
    } while (0)

// The order of two numbers, for sorting.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define SORT(vector, compare) \
    sort_items((vector).items, (vector).count, sizeof(__typeof__(*(vector).items)), compare)

// Returns its argument, which is the result of an allocation, unless that is NULL.
void *allocated(void *block) __attribute__((returns_nonnull));

void *zeroed(size_t count, size_t item_bytes) __attribute__((returns_nonnull));

// Grows an array, if need be, until it has room for `count` items.
void *with_room(void *items, size_t count, size_t *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

// As qsort, but an empty array may be NULL.
void sort_items(void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *));

#endif
