#include "report/base/index.h"

#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>

uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t hash_text(uint64_t hash, const char *text) {
    for (const char *c = text; c && *c; c++) hash = hash_word(hash, (unsigned char)*c);
    return hash_word(hash, UINT64_MAX);
}

// The slot that holds the key, or the empty one where it belongs.
static uint32_t *slot_of(const struct index *index, const uint64_t *key, size_t key_words) {
    uint64_t hash = 0;
    for (size_t i = 0; i < key_words; i++) hash = hash_word(hash, key[i]);
    for (hash = hash_word(hash, 0);; hash++) {
        uint32_t *slot = &index->slots[hash & (index->slot_count - 1)];
        if (!*slot) return slot;
        const uint64_t *held = &index->words.items[(*slot - 1) * key_words];
        if (memcmp(held, key, key_words * sizeof *key) == 0) return slot;
    }
}

static void grow(struct index *index, size_t key_words) {
    free(index->slots);
    index->slot_count = index->slot_count ? index->slot_count * 2 : 64;
    index->slots = zeroed(index->slot_count, sizeof *index->slots);
    for (uint32_t i = 0; i < index->count; i++)
        *slot_of(index, &index->words.items[i * key_words], key_words) = i + 1;
}

bool index_add(struct index *index, const uint64_t *key, size_t key_words, uint32_t *number) {
    if (index->count >= index->slot_count / 2) grow(index, key_words);
    uint32_t *slot = slot_of(index, key, key_words);
    bool is_new = !*slot;
    if (is_new) {
        for (size_t i = 0; i < key_words; i++) PUSH(index->words, key[i]);
        *slot = ++index->count;
    }
    *number = *slot - 1;
    return is_new;
}

bool index_find(const struct index *index, const uint64_t *key, size_t key_words,
                uint32_t *number) {
    uint32_t slot = index->count ? *slot_of(index, key, key_words) : 0;
    *number = slot - 1;
    return slot != 0;
}

void index_free(struct index *index) {
    free(index->words.items);
    free(index->slots);
    *index = (struct index){0};
}

uint32_t string_number(struct string_pool *pool, const char *text) {
    uint64_t hash = hash_text(0, text);
    // A string whose hash is taken by another tries the next hash.
    for (uint32_t number;; hash++) {
        if (index_add(&pool->hashes, &hash, 1, &number)) PUSH(pool->strings, text_copy(text));
        if (strcmp(pool->strings.items[number], text) == 0) return number;
    }
}

const char *intern(struct string_pool *pool, const char *text) {
    if (!text) return NULL;
    uint32_t number = string_number(pool, text);
    return pool->strings.items[number];
}

const char *intern_bytes(struct string_pool *pool, const char *text, size_t most_bytes) {
    char *copy = allocated(strndup(text, most_bytes));
    const char *result = intern(pool, copy);
    free(copy);
    return result;
}

void string_pool_free(struct string_pool *pool) {
    for (size_t i = 0; i < pool->strings.count; i++) free(pool->strings.items[i]);
    free(pool->strings.items);
    index_free(&pool->hashes);
}
