#include "report/symbolize/package.h"

#include "report/symbolize/sections.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define INDEX_SECTION ".debug_cu_index"

enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };
enum { ADDRESS_BYTES = 8, RNGLISTS_HEADER_BYTES = 12, NAME_BYTES = 32 };
enum { PART_NAMES = 1, PART_INFO, PART_ABBREV, PART_STR_OFFSETS, PART_STR, PART_ADDR, PARTS };

static const char part_names[PARTS][NAME_BYTES] = {
    [PART_NAMES] = ".shstrtab",          [PART_INFO] = ".debug_info.dwo",
    [PART_ABBREV] = ".debug_abbrev.dwo", [PART_STR_OFFSETS] = ".debug_str_offsets.dwo",
    [PART_STR] = ".debug_str.dwo",       [PART_ADDR] = ".debug_addr.dwo",
};

// An ELF file of headers alone. The sections' data stays in the package.
struct outline {
    Elf64_Ehdr header;
    Elf64_Shdr sections[PARTS];
    char names[PARTS][NAME_BYTES];
};

struct packaged_unit {
    struct outline outline;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Half version;
    Dwarf_Addr base;
    struct cursor addresses;
    struct cursor range_lists;
};

// A unit's row of the index. Each cursor has a 4-byte number for each column.
struct index_row {
    struct cursor columns;
    struct cursor offsets;
    struct cursor sizes;
};

static struct cursor from_offset(struct cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return cursor;
}

static uint64_t number_at(struct cursor array, uint64_t index, size_t bytes) {
    array = from_offset(array, index * bytes);
    return cursor_number(&array, bytes);
}

bool is_package(Elf *elf) {
    return section_bytes(elf, INDEX_SECTION).left;
}

static bool find_row(Elf *package, uint64_t id, struct index_row *row) {
    struct cursor index = from_offset(section_bytes(package, INDEX_SECTION), 4);
    uint64_t row_bytes = 4 * cursor_number(&index, 4), units = cursor_number(&index, 4),
             slots = cursor_number(&index, 4), number = 0;
    struct cursor ids = cursor_take(&index, 8 * slots), numbers = cursor_take(&index, 4 * slots);
    for (uint64_t slot = 0; ids.left && !number; slot++)
        if (cursor_number(&ids, 8) == id) number = number_at(numbers, slot, 4);
    row->columns = cursor_take(&index, row_bytes);
    row->offsets = from_offset(index, (number - 1) * row_bytes);
    row->sizes = from_offset(row->offsets, units * row_bytes);
    return number;
}

static struct cursor part_of(Elf *package, struct index_row row, unsigned column,
                             const char *name) {
    while (row.columns.left) {
        uint64_t offset = cursor_number(&row.offsets, 4), bytes = cursor_number(&row.sizes, 4);
        if (cursor_number(&row.columns, 4) != column) continue;
        struct cursor rest = from_offset(section_bytes(package, name), offset);
        return cursor_take(&rest, bytes);
    }
    return (struct cursor){0};
}

// The skeleton's file's section, from the offset in an attribute of the skeleton.
static struct cursor skeleton_part(Dwarf_Die *skeleton, unsigned base, const char *name) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    dwarf_formudata(dwarf_attr(skeleton, base, &attribute), &offset);
    return from_offset(section_bytes(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), name), offset);
}

static Elf *open_outline(struct outline *outline, const struct cursor parts[PARTS]) {
    outline->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_shoff = offsetof(struct outline, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = PARTS,
        .e_shstrndx = PART_NAMES,
    };
    memcpy(outline->names, part_names, sizeof part_names);
    for (unsigned i = PART_NAMES; i < PARTS; i++)
        outline->sections[i] = (Elf64_Shdr){.sh_name = i * NAME_BYTES,
                                            .sh_type = i == PART_NAMES ? SHT_STRTAB : SHT_PROGBITS,
                                            .sh_offset = offsetof(struct outline, names),
                                            .sh_size = sizeof part_names};
    Elf *elf = allocated(elf_memory((char *)outline, sizeof *outline));
    for (size_t i = PART_INFO; i < PARTS; i++) {
        Elf_Data *data = allocated(elf_getdata(elf_getscn(elf, i), NULL));
        data->d_buf = (void *)parts[i].at;
        data->d_size = parts[i].left;
    }
    return elf;
}

struct packaged_unit *packaged_unit_open(Elf *package, Dwarf_Die *skeleton, Dwarf_Die *split) {
    uint64_t id;
    Dwarf_Half version;
    struct index_row row;
    if (dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, NULL, NULL) != 0 ||
        !find_row(package, id, &row))
        return NULL;
    struct packaged_unit *unit = zeroed(1, sizeof *unit);
    unit->version = version;
    dwarf_lowpc(skeleton, &unit->base);
    unit->addresses =
        skeleton_part(skeleton, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base, ".debug_addr");
    unit->range_lists = version < 5
                            ? skeleton_part(skeleton, DW_AT_GNU_ranges_base, ".debug_ranges")
                            : part_of(package, row, COLUMN_RNGLISTS, ".debug_rnglists.dwo");
    const struct cursor parts[PARTS] = {
        [PART_INFO] = part_of(package, row, COLUMN_INFO, part_names[PART_INFO]),
        [PART_ABBREV] = part_of(package, row, COLUMN_ABBREV, part_names[PART_ABBREV]),
        [PART_STR_OFFSETS] =
            part_of(package, row, COLUMN_STR_OFFSETS, part_names[PART_STR_OFFSETS]),
        [PART_STR] = section_bytes(package, part_names[PART_STR]),
        [PART_ADDR] = unit->addresses,
    };
    unit->elf = open_outline(&unit->outline, parts);
    unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
    Dwarf_CU *cu;
    if (dwarf_get_units(unit->dwarf, NULL, &cu, NULL, NULL, split, NULL) == 0) return unit;
    packaged_unit_close(unit);
    return NULL;
}

static void read_pairs(const struct packaged_unit *unit, struct cursor list, range_list *ranges) {
    for (uint64_t base = unit->base;;) {
        uint64_t start = cursor_number(&list, ADDRESS_BYTES),
                 end = cursor_number(&list, ADDRESS_BYTES);
        if (!start && !end) return;
        if (start == UINT64_MAX)
            base = end;
        else
            ranges_add(ranges, base + start, base + end, 0);
    }
}

// A split unit has no relocations, so only the entries that hold no address can occur.
static void read_entries(const struct packaged_unit *unit, struct cursor list, range_list *ranges) {
    for (uint64_t base = unit->base;;) {
        uint64_t kind = cursor_number(&list, 1), first = cursor_leb128(&list, false);
        if (kind == DW_RLE_end_of_list || kind > DW_RLE_offset_pair) return;
        uint64_t start = kind == DW_RLE_offset_pair
                             ? base + first
                             : number_at(unit->addresses, first, ADDRESS_BYTES);
        if (kind == DW_RLE_base_addressx) {
            base = start;
            continue;
        }
        uint64_t second = cursor_leb128(&list, false);
        uint64_t end = kind == DW_RLE_startx_endx
                           ? number_at(unit->addresses, second, ADDRESS_BYTES)
                           : (kind == DW_RLE_offset_pair ? base : start) + second;
        ranges_add(ranges, start, end, 0);
    }
}

bool packaged_unit_ranges(const struct packaged_unit *unit, Dwarf_Die *die, range_list *ranges) {
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, DW_AT_ranges, &attribute)) return false;
    Dwarf_Word index;
    if (attribute.form == DW_FORM_rnglistx && dwarf_formudata(&attribute, &index) == 0) {
        struct cursor offsets = from_offset(unit->range_lists, RNGLISTS_HEADER_BYTES);
        read_entries(unit, from_offset(offsets, number_at(offsets, index, 4)), ranges);
    } else if (attribute.form == DW_FORM_sec_offset) {
        struct cursor list =
            from_offset(unit->range_lists, number_at((struct cursor){attribute.valp, 4}, 0, 4));
        (unit->version < 5 ? read_pairs : read_entries)(unit, list, ranges);
    }
    return true;
}

void packaged_unit_close(struct packaged_unit *unit) {
    if (!unit) return;
    dwarf_end(unit->dwarf);
    elf_end(unit->elf);
    free(unit);
}
