#include "report/render/pprof/protobuf.h"

#include <string.h>
#include <zlib.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8, CHUNK_BYTES = 65536 };

void proto_varint(message *to, uint64_t value) {
    to->items = with_room(to->items, to->count + 10, &to->capacity, 1);
    for (; value >= 0x80; value >>= 7) to->items[to->count++] = (uint8_t)(value | 0x80);
    to->items[to->count++] = (uint8_t)value;
}

void proto_number(message *to, unsigned field, uint64_t value) {
    proto_varint(to, field << 3 | WIRE_VARINT);
    proto_varint(to, value);
}

static void put_bytes(message *to, unsigned field, const void *bytes, size_t count) {
    proto_varint(to, field << 3 | WIRE_BYTES);
    proto_varint(to, count);
    to->items = with_room(to->items, to->count + count, &to->capacity, 1);
    if (count) memcpy(to->items + to->count, bytes, count);
    to->count += count;
}

void proto_string(message *to, unsigned field, const char *text) {
    put_bytes(to, field, text, strlen(text));
}

void proto_nest(message *to, unsigned field, message *inner) {
    put_bytes(to, field, inner->items, inner->count);
    inner->count = 0;
}

void proto_write_gzipped(FILE *out, message *whole) {
    z_stream stream = {.next_in = whole->items};
    // With these arguments zlib can fail only for lack of memory.
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        allocated(NULL);
    for (int result = Z_OK; result == Z_OK;) {
        uint8_t chunk[CHUNK_BYTES];
        size_t left = whole->count - stream.total_in;
        stream.avail_in = left < CHUNK_BYTES ? (uInt)left : CHUNK_BYTES;
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = deflate(&stream, left <= CHUNK_BYTES ? Z_FINISH : Z_NO_FLUSH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}
