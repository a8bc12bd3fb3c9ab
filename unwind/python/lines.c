#include "unwind/python/lines.h"

#include "sampler/os/table.h"

// The forms of an entry, from 3.11 on. Those below ONE_LINE stay on the line.
enum { ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15, STARTS_ENTRY = 0x80 };

struct cursor {
    const uint8_t *at, *end;
};

// Lines are summed without a sign, so that no table can make them overflow.
static uint32_t widen(uint8_t step) {
    return step - (step & 0x80U) * 2;
}

// 3.9: pairs of steps, in bytecode and in lines, to the start of each line.
static int32_t decode_starts(struct cursor *cursor, uint32_t offset) {
    uint32_t lines = 0;
    for (uint64_t start = 0; cursor->end - cursor->at >= 2;) {
        const uint8_t *pair = cursor->at;
        cursor->at += 2;
        if ((start += pair[0]) > offset) break;
        lines += widen(pair[1]);
    }
    return (int32_t)lines;
}

// 3.10: pairs of a range's length and its step in lines.
static int32_t decode_ranges(struct cursor *cursor, uint32_t offset) {
    uint32_t lines = 0;
    for (uint64_t end = 0; cursor->end - cursor->at >= 2;) {
        const uint8_t *pair = cursor->at;
        cursor->at += 2;
        bool has_line = (int8_t)pair[1] != INT8_MIN;
        if (has_line) lines += widen(pair[1]);
        if ((end += pair[0]) > offset) return has_line ? (int32_t)lines : HS_NO_LINE;
    }
    return HS_NO_LINE;
}

// Six bits a byte, least first, and the lowest of all is the sign.
static uint32_t take_step(struct cursor *cursor) {
    uint32_t number = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 32; shift += 6) {
        uint8_t byte = *cursor->at++;
        number |= (uint32_t)(byte & 63) << shift;
        if (!(byte & 64)) break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

// From 3.11: a byte with an entry's form and its number of instructions, then its line and columns.
static int32_t decode_locations(struct cursor *cursor, uint32_t offset) {
    uint32_t lines = 0;
    for (uint64_t end = 0; cursor->at < cursor->end;) {
        uint32_t first = *cursor->at++, form = first >> 3 & 15;
        if (!(first & STARTS_ENTRY)) continue;
        if (form >= ONE_LINE && form != NO_LOCATION)
            lines += form >= NO_COLUMNS ? take_step(cursor) : form - ONE_LINE;
        end += ((first & 7) + 1) * sizeof(uint16_t);
        if (end > offset) return form == NO_LOCATION ? HS_NO_LINE : (int32_t)lines;
    }
    return HS_NO_LINE;
}

int32_t hs_python_lines_to(struct hs_line_cache *cache, struct hs_line_table table,
                           uint32_t offset) {
    uint64_t question = hs_hash(table.minor, table.bytes, offset);
    struct hs_line_answer *answer =
        &cache->answers[hs_hash(0, (uintptr_t)table.data, offset) >> (64 - HS_LINE_CACHE_BITS)];
    if (answer->read_bytes <= table.bytes &&
        answer->hash == hs_hash_bytes(question, table.data, answer->read_bytes))
        return answer->lines;
    struct cursor cursor = {table.data, table.data + table.bytes};
    int32_t lines = table.minor > 10    ? decode_locations(&cursor, offset)
                    : table.minor == 10 ? decode_ranges(&cursor, offset)
                                        : decode_starts(&cursor, offset);
    uint32_t read_bytes = (uint32_t)(cursor.at - table.data);
    *answer =
        (struct hs_line_answer){hs_hash_bytes(question, table.data, read_bytes), read_bytes, lines};
    return lines;
}
