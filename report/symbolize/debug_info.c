#include "report/symbolize/debug_info.h"

#include "report/symbolize/ranges.h"

#include <dwarf.h>
#include <stdlib.h>

#define NO_SCOPE SIZE_MAX

enum { MAX_NESTING = 512 };

// A function's code, or one inlined copy of it. A scope comes after the scopes around it.
struct scope {
    Dwarf_Die die;
    size_t inlined_into; // or NO_SCOPE
};

// Its scopes are indexed when an address first falls in it.
struct unit {
    Dwarf_Die die;
    bool indexed;
    VECTOR(struct scope) scopes;
    range_list ranges;
};

struct debug_info {
    VECTOR(struct unit) units;
    range_list ranges;
};

// Returns whether the entry has any code. The linker leaves code that it discarded at 0 or 1.
static bool add_ranges(range_list *ranges, Dwarf_Die *die, size_t owner) {
    size_t before = ranges->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) PUSH(*ranges, (struct range){start, end, owner});
    return ranges->count > before;
}

struct debug_info *debug_info_new(Dwarf *dwarf) {
    struct debug_info *info = zeroed(1, sizeof *info);
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
        if (add_ranges(&info->ranges, &die, info->units.count))
            PUSH(info->units, (struct unit){.die = die});
    ranges_sort(&info->ranges);
    return info;
}

// Functions also hide in namespaces, in classes, and in other functions that have no code.
static void index_children(struct unit *unit, Dwarf_Die *parent, size_t around, int nesting) {
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0) return;
    do {
        int tag = dwarf_tag(&die);
        size_t scope = around;
        if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && around != NO_SCOPE)) {
            size_t inlined_into = tag == DW_TAG_subprogram ? NO_SCOPE : around;
            scope = inlined_into;
            if (add_ranges(&unit->ranges, &die, unit->scopes.count)) {
                scope = unit->scopes.count;
                PUSH(unit->scopes, (struct scope){die, inlined_into});
            }
        }
        index_children(unit, &die, scope, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void index_unit(struct unit *unit) {
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    index_children(unit, is_split ? &split : &unit->die, NO_SCOPE, 0);
    ranges_sort(&unit->ranges);
    unit->indexed = true;
}

// The last range to start before the address is of the scope that we want, or of one inside it.
static size_t innermost_scope(struct unit *unit, uint64_t address) {
    const struct range *range = ranges_last_from(&unit->ranges, address);
    size_t scope = range ? range->owner : NO_SCOPE;
    while (scope != NO_SCOPE && dwarf_haspc(&unit->scopes.items[scope].die, address) <= 0)
        scope = unit->scopes.items[scope].inlined_into;
    return scope;
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static const char *symbol_of(Dwarf_Die *die) {
    const char *symbol = string_of(die, DW_AT_linkage_name);
    if (!symbol) symbol = string_of(die, DW_AT_MIPS_linkage_name);
    return symbol ? symbol : string_of(die, DW_AT_name);
}

static struct source_line line_at(struct unit *unit, uint64_t address) {
    struct source_line place = {.directory = string_of(&unit->die, DW_AT_comp_dir)};
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (!row) return place;
    place.file = dwarf_linesrc(row, NULL, NULL);
    if (dwarf_lineno(row, &line) == 0 && line > 0) place.line = (uint32_t)line;
    return place;
}

// Moves from a place in an inlined function to the call that was inlined.
static void move_to_call(struct unit *unit, Dwarf_Die *inlined, struct source_line *place) {
    Dwarf_Files *files;
    Dwarf_Word file, line;
    bool has_file = number_of(inlined, DW_AT_call_file, &file) &&
                    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0;
    place->file = has_file ? dwarf_filesrc(files, file, NULL, NULL) : NULL;
    place->line = number_of(inlined, DW_AT_call_line, &line) ? (uint32_t)line : 0;
}

void debug_info_find(struct debug_info *info, uint64_t address, source_lines *lines) {
    const struct range *range = ranges_last_from(&info->ranges, address);
    if (!range || address >= range->end) return;
    struct unit *unit = &info->units.items[range->owner];
    if (!unit->indexed) index_unit(unit);
    struct source_line place = line_at(unit, address);
    size_t index = innermost_scope(unit, address);
    if (index == NO_SCOPE) PUSH(*lines, place);
    while (index != NO_SCOPE) {
        struct scope *scope = &unit->scopes.items[index];
        place.symbol = symbol_of(&scope->die);
        PUSH(*lines, place);
        move_to_call(unit, &scope->die, &place);
        index = scope->inlined_into;
    }
}

void debug_info_free(struct debug_info *info) {
    if (!info) return;
    for (size_t i = 0; i < info->units.count; i++) {
        free(info->units.items[i].scopes.items);
        free(info->units.items[i].ranges.items);
    }
    free(info->units.items);
    free(info->ranges.items);
    free(info);
}
