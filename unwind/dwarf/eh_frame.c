#include "unwind/dwarf/eh_frame.h"

#include "sampler/os/table.h"

enum { USUAL_ROW_ENCODING = 0x3b }; // four bytes, signed, from the start of .eh_frame_hdr
enum { MOST_SEARCHED_BYTES = 32 << 20, KNOWN_SECTIONS = 64 };

struct hs_index hs_index_of(const struct hs_image *image) {
    const ElfW(Phdr) *segment = hs_image_segment(image, PT_GNU_EH_FRAME);
    if (!segment) return (struct hs_index){0};
    struct hs_index index = {.base = image->map->l_addr + segment->p_vaddr};
    struct hs_bytes header = hs_bytes_at(image, index.base);
    uint8_t version = hs_take_byte(&header), section_encoding = hs_take_byte(&header);
    uint8_t count_encoding = hs_take_byte(&header), row_encoding = hs_take_byte(&header);
    hs_take_encoded(&header, section_encoding);
    index.count = (uint32_t)hs_take_encoded(&header, count_encoding);
    index.rows = (const void *)hs_take_bytes(&header, index.count * sizeof *index.rows).at;
    if (header.bad || version != 1 || row_encoding != USUAL_ROW_ENCODING) index.count = 0;
    return index;
}

// The address of the last FDE that starts at or before pc.
static uintptr_t search_index(struct hs_index index, uintptr_t pc) {
    const struct hs_index_row *rows = index.rows;
    intptr_t offset = (intptr_t)(pc - index.base);
    for (uint32_t count = index.count; count > 1; count -= count / 2) {
        __builtin_prefetch(rows + count / 4);
        __builtin_prefetch(rows + count / 2 + count / 4);
        if (rows[count / 2].start <= offset) rows += count / 2;
    }
    return index.base + (uintptr_t)(intptr_t)rows->entry;
}

// The section begins with a CIE, and then an FDE that points back to it and on to this module's
// code. Other data, even another program's tables, has no such pair.
static bool begins_section(const struct hs_image *image, uintptr_t address,
                           struct hs_function *function) {
    struct hs_bytes cie = hs_entry_at(image, address), fde = hs_entry_at(image, (uintptr_t)cie.end);
    if (cie.bad || hs_take_unsigned(&fde, 4) != (uintptr_t)cie.end + 4 - address ||
        !hs_function_of(image, (uintptr_t)cie.end, function))
        return false;
    const ElfW(Phdr) *code = hs_image_segment_at(image, function->start);
    return code && code->p_flags & PF_X &&
           code == hs_image_segment_at(image, function->start + function->bytes - 1);
}

// Only the section headers say where .eh_frame is, and they are not loaded. So it is looked for in
// what is read-only, first where there is no code.
static uintptr_t find_section(const struct hs_image *image, struct hs_function *scratch) {
    size_t left_bytes = MOST_SEARCHED_BYTES;
    for (size_t i = 0; i < 2 * image->segment_count; i++) {
        const ElfW(Phdr) *segment =
            &image->segments[i < image->segment_count ? i : i - image->segment_count];
        if (segment->p_type != PT_LOAD ||
            segment->p_flags != (i < image->segment_count ? PF_R : PF_R | PF_X))
            continue;
        uintptr_t start = image->map->l_addr + segment->p_vaddr, end = start + segment->p_filesz;
        // A CIE's length is followed by a zero, its version and a 'z'.
        for (uintptr_t first = (start + 3) & -(uintptr_t)4, at = first;
             at + 12 <= end && left_bytes; at += 4, left_bytes -= 4) {
            if ((at == first || (at + 8) % HS_PAGE_BYTES == 0) &&
                hs_try_reading((at + 8) & -(uintptr_t)8) == -EFAULT)
                break;
            if (((const char *)at)[9] == 'z' && !((const uint32_t *)at)[1] &&
                begins_section(image, at, scratch))
                return at;
        }
    }
    return 0;
}

// Each known word has half a hash of the module, and the distance from its headers to the section,
// or zero if it has none.
static uintptr_t section_of(const struct hs_image *image, struct hs_function *scratch) {
    static uint64_t known[KNOWN_SECTIONS];
    uintptr_t headers = (uintptr_t)image->segments;
    uint64_t hash = hs_hash(hs_modules_generation(), (uintptr_t)image->map, headers),
             tag = hash >> 32 | 1, word = HS_LOAD(known[hash % KNOWN_SECTIONS], RELAXED);
    if (word >> 32 == tag) return (uint32_t)word ? headers + (uintptr_t)(int32_t)word : 0;
    uintptr_t section = find_section(image, scratch), distance = section ? section - headers : 0;
    if (distance == (uintptr_t)(int32_t)distance && hs_modules_watch(image))
        HS_STORE(known[hash % KNOWN_SECTIONS], tag << 32 | (uint32_t)distance, RELAXED);
    return section;
}

HS_COLD static uintptr_t search_section(const struct hs_image *image, uintptr_t pc,
                                        struct hs_function *function) {
    for (uintptr_t address = section_of(image, function); address;) {
        struct hs_bytes entry = hs_entry_at(image, address);
        if (entry.bad || entry.at == entry.end) break;
        if (hs_function_of(image, address, function) && pc - function->start < function->bytes)
            return address;
        address = (uintptr_t)entry.end;
    }
    return 0;
}

uintptr_t hs_function_at(const struct hs_image *image, uintptr_t pc, struct hs_function *function) {
    struct hs_index index = hs_index_of(image);
    if (HS_UNLIKELY(!index.count)) return search_section(image, pc, function);
    uintptr_t entry = search_index(index, pc);
    return hs_function_of(image, entry, function) && pc - function->start < function->bytes ? entry
                                                                                            : 0;
}
