#include "sampler/record/python_text.h"

#include <string.h>

enum { REPLACEMENT = 0xfffd, LAST_LETTER = 0x10ffff, FIRST_SURROGATE = 0xd800 };

static uint32_t letter_at(struct hs_python_text text, size_t i) {
    if (text.width == 1) return ((const uint8_t *)text.data)[i];
    return text.width == 2 ? ((const uint16_t *)text.data)[i] : ((const uint32_t *)text.data)[i];
}

static size_t encode(uint32_t letter, uint8_t bytes[4]) {
    // A file's name holds each byte that Python could not decode as a lone surrogate.
    if ((letter && letter < 0x80) || letter - 0xdc80 < 0x80) {
        bytes[0] = (uint8_t)letter;
        return 1;
    }
    if (!letter || letter > LAST_LETTER || letter - FIRST_SURROGATE < 0x800) letter = REPLACEMENT;
    size_t count = letter < 0x800 ? 2 : letter < 0x10000 ? 3 : 4;
    for (size_t i = count - 1; i; i--, letter >>= 6) bytes[i] = (uint8_t)(0x80 | (letter & 63));
    bytes[0] = (uint8_t)(0xff00U >> count | letter);
    return count;
}

size_t hs_python_text_encode(struct hs_python_text text, char *to) {
    size_t bytes = 0;
    for (size_t i = 0; i < text.letters; i++) {
        uint8_t encoded[4];
        size_t count = encode(letter_at(text, i), encoded);
        if (to) memcpy(to + bytes, encoded, count);
        bytes += count;
    }
    if (to) to[bytes] = '\0';
    return bytes + 1;
}
