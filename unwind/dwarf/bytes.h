// A bounded cursor over a module's unwind tables. Reading past its end yields zeros and sets `bad`.
#ifndef HEAPSIEVE_UNWIND_DWARF_BYTES_H
#define HEAPSIEVE_UNWIND_DWARF_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct hs_bytes {
    const uint8_t *at;
    const uint8_t *end;
    bool bad;
};

// Splits off the next `count` bytes.
static inline struct hs_bytes hs_take_bytes(struct hs_bytes *bytes, uint64_t count) {
    if (count > (uint64_t)(bytes->end - bytes->at)) {
        bytes->bad = true;
        return (struct hs_bytes){bytes->end, bytes->end, true};
    }
    bytes->at += count;
    return (struct hs_bytes){bytes->at - count, bytes->at, false};
}

static inline uint64_t hs_take_unsigned(struct hs_bytes *bytes, unsigned width) {
    struct hs_bytes field = hs_take_bytes(bytes, width);
    uint64_t value = 0;
    if (!field.bad) memcpy(&value, field.at, width); // both processors are little-endian
    return value;
}

static inline int64_t hs_take_signed(struct hs_bytes *bytes, unsigned width) {
    unsigned unused = (64 - 8 * width) % 64;
    return (int64_t)(hs_take_unsigned(bytes, width) << unused) >> unused;
}

static inline uint8_t hs_take_byte(struct hs_bytes *bytes) {
    if (bytes->at < bytes->end) return *bytes->at++;
    bytes->bad = true;
    return 0;
}

static inline uint64_t hs_take_leb128(struct hs_bytes *bytes, bool is_signed) {
    if (!is_signed && bytes->at < bytes->end && *bytes->at < 0x80) return *bytes->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint8_t byte = hs_take_byte(bytes);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (byte & 0x80) continue;
        return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    bytes->bad = true;
    return 0;
}

static inline uint64_t hs_take_uleb(struct hs_bytes *bytes) {
    return hs_take_leb128(bytes, false);
}

static inline int64_t hs_take_sleb(struct hs_bytes *bytes) {
    return (int64_t)hs_take_leb128(bytes, true);
}

#endif
