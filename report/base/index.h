// Numbers distinct keys 0, 1, 2 and so on, in the order in which they are first seen. Whatever
// belongs to a key lives in a vector beside the index, under the same number.
#ifndef HEAPSIEVE_REPORT_BASE_INDEX_H
#define HEAPSIEVE_REPORT_BASE_INDEX_H

#include "report/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

// Each continues a hash, and gives the same in every run. NULL is as empty text.
uint64_t hash_word(uint64_t hash, uint64_t word);
uint64_t hash_text(uint64_t hash, const char *text);

// All zero is an empty index.
struct index {
    VECTOR(uint64_t) words; // the keys, end to end
    uint32_t *slots;        // a key's number plus one, or zero
    size_t slot_count;
    uint32_t count;
};

// Finds or adds a key, and says whether it is new. All keys of an index have one length.
bool index_add(struct index *index, const uint64_t *key, size_t key_words, uint32_t *number);

// Likewise, with the key's words as arguments.
#define INDEX_ADD(index, number, ...)                   \
    index_add((index), (const uint64_t[]){__VA_ARGS__}, \
              sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), (number))

// Finds a key without adding it.
bool index_find(const struct index *index, const uint64_t *key, size_t key_words, uint32_t *number);

void index_free(struct index *index);

// One copy of each string, so that equal strings are equal pointers. All zero is empty.
struct string_pool {
    struct index hashes;
    VECTOR(char *) strings;
};

// The pool's copy, which lasts as long as the pool. NULL stays NULL.
const char *intern(struct string_pool *pool, const char *text);

// Likewise, for text that need not end in NUL.
const char *intern_bytes(struct string_pool *pool, const char *text, size_t most_bytes);

// A string's place in pool->strings, adding it if need be.
uint32_t string_number(struct string_pool *pool, const char *text);

void string_pool_free(struct string_pool *pool);

#endif
