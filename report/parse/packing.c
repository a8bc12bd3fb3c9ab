#include "report/parse/packing.h"

#include "report/base/text.h"
#include "report/parse/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define CUT_OFF "is cut off: it ends before its last record"

enum { FIRST_CHUNK_BYTES = 65536 };

// Lists grow with what arrives, whatever length a header claims. Returns the room made.
static size_t make_room(byte_list *list, size_t wanted_bytes) {
    size_t chunk = list->count + FIRST_CHUNK_BYTES;
    if (chunk > wanted_bytes - list->count) chunk = wanted_bytes - list->count;
    list->items = with_room(list->items, list->count + chunk, &list->capacity, 1);
    return chunk;
}

static bool read_up_to(FILE *in, byte_list *list, size_t wanted_bytes) {
    while (list->count < wanted_bytes) {
        size_t chunk = make_room(list, wanted_bytes);
        size_t got = fread(list->items + list->count, 1, chunk, in);
        list->count += got;
        if (got < chunk) return false;
    }
    return true;
}

// The stream must give exactly the bytes that the header promised, and pass its checksum.
static bool inflate_records(const byte_list *packed, byte_list *image, size_t used_bytes) {
    z_stream stream = {.next_in = (Bytef *)packed->items, .avail_in = (uInt)packed->count};
    int result = inflateInit(&stream);
    while (result == Z_OK && image->count <= used_bytes) {
        size_t chunk = make_room(image, used_bytes + 1);
        stream.next_out = (Bytef *)image->items + image->count;
        stream.avail_out = (uInt)chunk;
        result = inflate(&stream, Z_NO_FLUSH);
        image->count += chunk - stream.avail_out;
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END && image->count == used_bytes && !stream.avail_in;
}

static char *unpack_snapshot(FILE *in, const struct hs_header *header, byte_list *image) {
    if (header->used_bytes > MAX_UNPACKED_BYTES)
        return text_format("is too large: it would unpack to more than the limit of %d MiB",
                           MAX_UNPACKED_BYTES >> 20);
    uint64_t packed_bytes = 0;
    bool whole = read_up_to(in, image, header->header_bytes) &&
                 fread(&packed_bytes, sizeof packed_bytes, 1, in) == 1;
    if (whole && packed_bytes > compressBound(header->used_bytes))
        return text_copy("is damaged: the length of its compressed records is not valid");
    byte_list packed = {0};
    char *problem = NULL;
    if (!whole || !read_up_to(in, &packed, packed_bytes))
        problem = text_copy(CUT_OFF);
    else if (!inflate_records(&packed, image, header->used_bytes))
        problem = text_copy("is damaged: its compressed records do not unpack");
    free(packed.items);
    return problem;
}

char *check_packed_length(int descriptor, const struct hs_header *header, uint64_t file_bytes) {
    uint64_t packed_bytes, start = header->header_bytes + sizeof packed_bytes;
    bool is_whole = file_bytes >= start &&
                    pread(descriptor, &packed_bytes, sizeof packed_bytes, header->header_bytes) ==
                        sizeof packed_bytes &&
                    packed_bytes <= file_bytes - start;
    return is_whole ? NULL : text_copy(CUT_OFF);
}

// The header comes first, so every record that it counts was whole before we read it.
char *unpack_profile(FILE *in, byte_list *image) {
    struct hs_header header;
    bool has_header = read_up_to(in, image, sizeof header);
    char *problem =
        profile_parse_header(image->items, has_header ? SIZE_MAX : image->count, &header);
    if (!problem && is_snapshot(&header))
        problem = unpack_snapshot(in, &header, image);
    else if (!problem)
        read_up_to(in, image, header.used_bytes);
    if (!ferror(in)) return problem;
    char *failure = text_format("cannot be read: %s", strerror(errno));
    free(problem);
    return failure;
}

void pack_snapshot(FILE *out, const byte_list *image) {
    size_t header_bytes = ((const struct hs_header *)image->items)->header_bytes;
    uLongf bytes = compressBound(image->count - header_bytes);
    Bytef *packed = zeroed(bytes, 1);
    // With this much room, only a lack of memory can fail it.
    if (compress2(packed, &bytes, (const Bytef *)image->items + header_bytes,
                  image->count - header_bytes, 3) != Z_OK)
        allocated(NULL);
    fwrite(image->items, 1, header_bytes, out);
    fwrite(&(uint64_t){bytes}, sizeof(uint64_t), 1, out);
    fwrite(packed, 1, bytes, out);
    free(packed);
}
