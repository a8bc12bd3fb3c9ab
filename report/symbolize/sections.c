#include "report/symbolize/sections.h"

#include "report/base/text.h"

#include <gelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { COMPRESSION_ZSTD = 2, MOST_DEBUGDATA_BYTES = 1 << 30 };

struct cursor section_bytes(Elf *elf, const char *name) {
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0) return (struct cursor){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *found =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!found || !*found) continue;
        if (strcmp(found + (starts_with(found, ".zdebug") ? 2 : 1), name + 1) != 0) continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf) return (struct cursor){data->d_buf, data->d_size};
    }
    return (struct cursor){0};
}

static void expand_zstd(Elf *elf, Elf_Scn *section, buffer_list *buffers) {
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSION_ZSTD)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *bytes = malloc(packing.ch_size); // a damaged size must not end the command
    if (!bytes) return;
    PUSH(*buffers, bytes);
    if (ZSTD_decompress(bytes, packing.ch_size, (char *)data->d_buf + skipped,
                        data->d_size - skipped) != packing.ch_size)
        return;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    if (!gelf_update_shdr(section, &header)) return;
    data->d_buf = bytes;
    data->d_size = packing.ch_size;
    data->d_type = ELF_T_BYTE;
}

void sections_expand_zstd(Elf *elf, buffer_list *buffers) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        expand_zstd(elf, section, buffers);
}

Elf *sections_open_debugdata(Elf *elf, buffer_list *buffers) {
    struct cursor packed = section_bytes(elf, ".gnu_debugdata");
    if (!packed.left) return NULL;
    lzma_stream stream = {.next_in = packed.at, .avail_in = packed.left};
    lzma_ret result = lzma_stream_decoder(&stream, MOST_DEBUGDATA_BYTES, 0);
    uint8_t *bytes = NULL;
    size_t capacity = 0, count = 0;
    while (result == LZMA_OK && count < MOST_DEBUGDATA_BYTES) {
        bytes = with_room(bytes, count + packed.left, &capacity, 1);
        stream.next_out = bytes + count;
        stream.avail_out = capacity - count;
        result = lzma_code(&stream, LZMA_FINISH);
        count = stream.total_out;
    }
    lzma_end(&stream);
    PUSH(*buffers, bytes);
    return result == LZMA_STREAM_END ? elf_memory((char *)bytes, count) : NULL;
}
