#include "unwind/dwarf/eh_frame.h"

// DW_EH_PE: a format in the low half, and what it is relative to in the high half.
enum {
    PE_ABSOLUTE = 0x00,
    PE_ULEB = 0x01,
    PE_U2 = 0x02,
    PE_U4 = 0x03,
    PE_U8 = 0x04,
    PE_SLEB = 0x09,
    PE_S2 = 0x0a,
    PE_S4 = 0x0b,
    PE_S8 = 0x0c,
    PE_FORMAT = 0x0f,
    PE_FROM_HERE = 0x10,
    PE_FROM_TABLE = 0x30,
};

static uintptr_t take_number(struct hs_bytes *bytes, uint8_t encoding) {
    switch (encoding & PE_FORMAT) {
    case PE_S4: return (uintptr_t)hs_take_signed(bytes, 4);
    case PE_U4: return hs_take_unsigned(bytes, 4);
    case PE_S2: return (uintptr_t)hs_take_signed(bytes, 2);
    case PE_U2: return hs_take_unsigned(bytes, 2);
    case PE_ULEB: return hs_take_uleb(bytes);
    case PE_SLEB: return (uintptr_t)hs_take_sleb(bytes);
    case PE_ABSOLUTE:
    case PE_U8:
    case PE_S8: return hs_take_unsigned(bytes, 8);
    default: bytes->bad = true; return 0;
    }
}

uintptr_t hs_take_address(struct hs_bytes *bytes, uint8_t encoding) {
    uintptr_t here = (uintptr_t)bytes->at, number = take_number(bytes, encoding);
    if ((encoding & ~PE_FORMAT) == PE_FROM_HERE) return here + number;
    if (encoding & ~PE_FORMAT) bytes->bad = true;
    return number;
}

// From an address to the end of its segment.
static struct hs_bytes bytes_at(const struct hs_image *image, uintptr_t address) {
    const ElfW(Phdr) *segment = hs_image_segment_at(image, address);
    if (!segment) return (struct hs_bytes){(const uint8_t *)image, (const uint8_t *)image, true};
    uintptr_t end = image->map->l_addr + segment->p_vaddr + segment->p_memsz;
    return (struct hs_bytes){(const uint8_t *)address, (const uint8_t *)end, false};
}

static struct hs_bytes entry_at(const struct hs_image *image, uintptr_t address) {
    struct hs_bytes bytes = bytes_at(image, address);
    uint64_t length = hs_take_unsigned(&bytes, 4);
    return hs_take_bytes(&bytes, length == UINT32_MAX ? hs_take_unsigned(&bytes, 8) : length);
}

// The address of the last FDE that starts at or before pc, or zero.
static uintptr_t search(const struct hs_image *image, uintptr_t pc) {
    const ElfW(Phdr) *segment = hs_image_segment(image, PT_GNU_EH_FRAME);
    if (!segment) return 0;
    uintptr_t base = image->map->l_addr + segment->p_vaddr;
    struct hs_bytes header = bytes_at(image, base);
    uint8_t version = hs_take_byte(&header), section_encoding = hs_take_byte(&header);
    uint8_t count_encoding = hs_take_byte(&header), row_encoding = hs_take_byte(&header);
    take_number(&header, section_encoding);
    uint32_t count = (uint32_t)take_number(&header, count_encoding);
    const struct row {
        int32_t start, entry;
    } __attribute__((packed)) *rows = (const void *)hs_take_bytes(&header, count * sizeof *rows).at;
    if (header.bad || version != 1 || row_encoding != (PE_FROM_TABLE | PE_S4) || !count) return 0;
    for (intptr_t offset = (intptr_t)(pc - base); count > 1; count -= count / 2) {
        __builtin_prefetch(rows + count / 4);
        __builtin_prefetch(rows + count / 2 + count / 4);
        if (rows[count / 2].start <= offset) rows += count / 2;
    }
    return base + (uintptr_t)(intptr_t)rows->entry;
}

// Each letter of the augmentation string describes one field of the data.
static bool read_augmentation(const uint8_t *letters, struct hs_bytes data,
                              struct hs_function *function) {
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R': function->encoding = hs_take_byte(&data); break;
        case 'S': function->is_signal_frame = true; break;
        case 'P': take_number(&data, hs_take_byte(&data)); break;
        case 'L': hs_take_byte(&data); break;
        case 'B':
        case 'G': break;
        default: return false;
        }
    }
    return !data.bad;
}

static bool read_cie(struct hs_bytes cie, struct hs_function *function) {
    if (hs_take_unsigned(&cie, 4) != 0) return false;
    uint8_t version = hs_take_byte(&cie);
    const uint8_t *letters = cie.at;
    while (hs_take_byte(&cie)) continue;
    if (cie.bad || (version != 1 && version != 3) || (letters[0] && letters[0] != 'z'))
        return false;
    *function = (struct hs_function){.has_extra_data = letters[0]};
    function->code_factor = hs_take_uleb(&cie);
    function->data_factor = hs_take_sleb(&cie);
    function->return_column = version == 1 ? hs_take_byte(&cie) : hs_take_uleb(&cie);
    if (letters[0] &&
        !read_augmentation(letters + 1, hs_take_bytes(&cie, hs_take_uleb(&cie)), function))
        return false;
    function->prelude = cie;
    return !cie.bad;
}

bool hs_function_at(const struct hs_image *image, uintptr_t pc, struct hs_function *function) {
    uintptr_t address = search(image, pc);
    if (!address) return false;
    struct hs_bytes fde = entry_at(image, address);
    uintptr_t here = (uintptr_t)fde.at, back = hs_take_unsigned(&fde, 4);
    if (!back || !read_cie(entry_at(image, here - back), function)) return false;
    function->start = hs_take_address(&fde, function->encoding);
    uintptr_t length = take_number(&fde, function->encoding);
    if (function->has_extra_data) hs_take_bytes(&fde, hs_take_uleb(&fde));
    function->program = fde;
    return !fde.bad && pc - function->start < length;
}
