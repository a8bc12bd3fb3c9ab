#include "unwind/dwarf/entry.h"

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
};

uintptr_t hs_take_encoded(struct hs_bytes *bytes, uint8_t encoding) {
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
    uintptr_t here = (uintptr_t)bytes->at, number = hs_take_encoded(bytes, encoding);
    if ((encoding & ~PE_FORMAT) == PE_FROM_HERE) return here + number;
    if (encoding & ~PE_FORMAT) bytes->bad = true;
    return number;
}

struct hs_bytes hs_bytes_at(const struct hs_image *image, uintptr_t address) {
    const ElfW(Phdr) *segment = hs_image_segment_at(image, address);
    if (!segment) return (struct hs_bytes){(const uint8_t *)image, (const uint8_t *)image, true};
    uintptr_t end = image->map->l_addr + segment->p_vaddr + segment->p_memsz;
    return (struct hs_bytes){(const uint8_t *)address, (const uint8_t *)end, false};
}

struct hs_bytes hs_entry_at(const struct hs_image *image, uintptr_t address) {
    struct hs_bytes bytes = hs_bytes_at(image, address);
    uint64_t length = hs_take_unsigned(&bytes, 4);
    return hs_take_bytes(&bytes, length == UINT32_MAX ? hs_take_unsigned(&bytes, 8) : length);
}

// Each letter of the augmentation string describes one field of the data.
static bool read_augmentation(const uint8_t *letters, struct hs_bytes data,
                              struct hs_function *function) {
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R': function->encoding = hs_take_byte(&data); break;
        case 'S': function->is_signal_frame = true; break;
        case 'P': hs_take_encoded(&data, hs_take_byte(&data)); break;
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
    if (cie.bad || (version != 1 && version != 3 && version != 4) ||
        (letters[0] && letters[0] != 'z'))
        return false;
    if (version == 4) hs_take_bytes(&cie, 2); // the sizes of an address and of a segment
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

bool hs_function_of(const struct hs_image *image, uintptr_t entry, struct hs_function *function) {
    struct hs_bytes fde = hs_entry_at(image, entry);
    uintptr_t here = (uintptr_t)fde.at, back = hs_take_unsigned(&fde, 4);
    if (!back || !read_cie(hs_entry_at(image, here - back), function)) return false;
    function->start = hs_take_address(&fde, function->encoding);
    function->bytes = hs_take_encoded(&fde, function->encoding);
    if (function->has_extra_data) hs_take_bytes(&fde, hs_take_uleb(&fde));
    function->program = fde;
    return !fde.bad;
}
