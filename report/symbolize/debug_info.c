#include "report/symbolize/debug_info.h"

#include "report/base/text.h"
#include "report/symbolize/line_table.h"
#include "report/symbolize/package.h"
#include "report/symbolize/sections.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define NO_SCOPE SIZE_MAX

enum { MAX_NESTING = 512, MAX_ORIGINS = 16 };

// A function's code, or one inlined copy of it. A scope comes after the scopes around it.
struct scope {
    Dwarf_Die die;
    size_t inlined_into; // or NO_SCOPE
};

// Its scopes and lines are indexed when an address first falls in it.
struct unit {
    Dwarf_Die die;
    bool indexed;
    bool lacks_split;
    struct packaged_unit *packaged; // or NULL
    uint64_t discarded_end;         // code that the linker discarded seems to lie below this
    range_list code;
    VECTOR(struct scope) scopes;
    range_list ranges; // of the scopes
    struct line_table lines;
    Dwarf_Files *files;
};

struct debug_info {
    struct cursor line_section;
    Elf *package;
    VECTOR(struct unit) units;
    range_list ranges;
};

// Linkers put code that they discarded at 0 or 1, or at -1 or -2, where its end wraps around.
static bool is_discarded(uint64_t start, uint64_t end) {
    return start <= 1 || start >= end;
}

static void add_unit(struct debug_info *info, Dwarf_Die *die) {
    struct unit unit = {.die = *die};
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start <= 1 && unit.discarded_end < end) unit.discarded_end = end;
        if (is_discarded(start, end)) continue;
        ranges_add(&unit.code, start, end, 0);
        ranges_add(&info->ranges, start, end, info->units.count);
    }
    ranges_sort(&unit.code);
    if (unit.code.count) PUSH(info->units, unit);
}

struct debug_info *debug_info_new(Dwarf *dwarf, Elf *package) {
    struct debug_info *info = zeroed(1, sizeof *info);
    info->package = package;
    info->line_section = section_bytes(dwarf_getelf(dwarf), ".debug_line");
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
        add_unit(info, &die);
    ranges_sort(&info->ranges);
    return info;
}

// gold leaves a discarded function at its offset in its section, where live code may be.
static bool is_live_function(const struct unit *unit, const struct symbol_table *symbols,
                             uint64_t start, uint64_t end) {
    if (start >= unit->discarded_end) return true;
    const struct range *symbol = symbol_table_range(symbols, start);
    return symbol && symbol->start == start && symbol->end == end;
}

static range_list ranges_of(const struct unit *unit, Dwarf_Die *die) {
    range_list ranges = {0};
    if (unit->packaged && packaged_unit_ranges(unit->packaged, die, &ranges)) return ranges;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        ranges_add(&ranges, start, end, 0);
    return ranges;
}

// Returns whether the entry has any live code.
static bool add_scope(struct unit *unit, const struct symbol_table *symbols, struct scope scope) {
    size_t before = unit->ranges.count;
    range_list ranges = ranges_of(unit, &scope.die);
    for (size_t i = 0; i < ranges.count; i++) {
        uint64_t start = ranges.items[i].start, end = ranges.items[i].end;
        if (!is_discarded(start, end) &&
            (scope.inlined_into != NO_SCOPE || is_live_function(unit, symbols, start, end)))
            ranges_add(&unit->ranges, start, end, unit->scopes.count);
    }
    free(ranges.items);
    if (unit->ranges.count == before) return false;
    PUSH(unit->scopes, scope);
    return true;
}

// Functions also hide in namespaces, in classes, and in other functions that have no code.
static void index_children(struct unit *unit, const struct symbol_table *symbols, Dwarf_Die *parent,
                           size_t around, int nesting) {
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(parent, &die) != 0) return;
    do {
        int tag = dwarf_tag(&die);
        size_t scope = around;
        if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && around != NO_SCOPE)) {
            scope = tag == DW_TAG_subprogram ? NO_SCOPE : around;
            if (add_scope(unit, symbols, (struct scope){die, scope}))
                scope = unit->scopes.count - 1;
        }
        index_children(unit, symbols, &die, scope, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static void index_unit(const struct debug_info *info, const struct symbol_table *symbols,
                       struct unit *unit) {
    uint8_t type;
    Dwarf_Die split;
    bool is_skeleton =
        dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton;
    if (is_skeleton && !split.addr)
        unit->packaged = packaged_unit_open(info->package, &unit->die, &split);
    index_children(unit, symbols, is_skeleton && split.addr ? &split : &unit->die, NO_SCOPE, 0);
    ranges_sort(&unit->ranges);
    unit->lacks_split = is_skeleton && !split.addr && !unit->scopes.count;
    unit->indexed = true;
    Dwarf_Word offset;
    if (!number_of(&unit->die, DW_AT_stmt_list, &offset) ||
        dwarf_getsrcfiles(&unit->die, &unit->files, NULL) != 0)
        return;
    struct cursor program = info->line_section;
    cursor_take(&program, offset);
    unit->lines = line_table_read(program, &unit->code);
}

static size_t innermost_scope(const struct unit *unit, uint64_t address) {
    size_t scope = NO_SCOPE;
    for (const struct range *range = NULL; (range = ranges_holding(&unit->ranges, address, range));)
        if (scope == NO_SCOPE || scope < range->owner) scope = range->owner;
    return scope;
}

// As dwarf_attr_integrate, which follows DWARF 5's references to dwz's file in the wrong file.
static const char *string_of(const Dwarf_Die *entry, unsigned name) {
    Dwarf_Die die = *entry;
    Dwarf_Attribute attribute;
    for (int i = 0; i < MAX_ORIGINS; i++) {
        if (dwarf_attr(&die, name, &attribute)) return dwarf_formstring(&attribute);
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
            !dwarf_attr(&die, DW_AT_specification, &attribute))
            break;
        if (attribute.form == DW_FORM_ref_sup4) attribute.form = DW_FORM_GNU_ref_alt;
        if (!dwarf_formref_die(&attribute, &die)) break;
    }
    return NULL;
}

static const char *symbol_of(Dwarf_Die *die) {
    const char *symbol = string_of(die, DW_AT_linkage_name);
    if (!symbol) symbol = string_of(die, DW_AT_MIPS_linkage_name);
    return symbol ? symbol : string_of(die, DW_AT_name);
}

static const char *file_of(const struct unit *unit, uint64_t number) {
    return unit->files ? dwarf_filesrc(unit->files, number, NULL, NULL) : NULL;
}

// Units may reach one header by different paths.
static bool is_same_line(const struct source_line *a, const struct source_line *b) {
    return a->line == b->line && strcmp(file_name(a->file), file_name(b->file)) == 0;
}

// Fills in a place that has no file yet. Returns false if the unit has another line there too.
static bool find_line(const struct unit *unit, uint64_t address, struct source_line *place) {
    const range_list *sequences = &unit->lines.ranges;
    for (const struct range *range = NULL; (range = ranges_holding(sequences, address, range));) {
        const struct line_row *row = line_table_row(&unit->lines, range->owner, address);
        struct source_line found = {.file = file_of(unit, row->file), .line = row->line};
        if (!place->file)
            *place = found;
        else if (found.file && !is_same_line(place, &found))
            return false;
    }
    return true;
}

// Moves from a place in an inlined function to the call that was inlined.
static void move_to_call(const struct unit *unit, Dwarf_Die *inlined, struct source_line *place) {
    Dwarf_Word file, line;
    place->file = number_of(inlined, DW_AT_call_file, &file) ? file_of(unit, file) : NULL;
    place->line = number_of(inlined, DW_AT_call_line, &line) ? (uint32_t)line : 0;
}

static void add_functions(const struct unit *unit, uint64_t address, struct source_line place,
                          source_lines *lines) {
    place.directory = string_of(&unit->die, DW_AT_comp_dir);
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

static const char *function_at(const struct unit *unit, uint64_t address) {
    size_t index = innermost_scope(unit, address);
    if (index == NO_SCOPE) return NULL;
    struct scope *scopes = unit->scopes.items;
    while (scopes[index].inlined_into != NO_SCOPE) index = scopes[index].inlined_into;
    return symbol_of(&scopes[index].die);
}

// Each unit that had a copy of an inline function may claim the one that was kept, which is the
// first unit's. Other copies may have been compiled differently, so they cannot contradict it.
static bool is_copy(const struct unit *a, const struct unit *b, uint64_t address) {
    const char *one = function_at(a, address), *other = function_at(b, address);
    return one && other && starts_with(one, "_Z") && strcmp(one, other) == 0;
}

bool debug_info_find(struct debug_info *info, const struct symbol_table *symbols, uint64_t address,
                     source_lines *lines) {
    const struct unit *first = NULL;
    for (const struct range *range = NULL;
         (range = ranges_holding(&info->ranges, address, range));) {
        struct unit *unit = &info->units.items[range->owner];
        if (!unit->indexed) index_unit(info, symbols, unit);
        if (!first || unit < first) first = unit;
    }
    if (!first) return true;
    if (first->lacks_split) return false; // the line may be that of any function inlined there
    struct source_line place = {0};
    if (!find_line(first, address, &place)) return true;
    for (const struct range *range = NULL;
         (range = ranges_holding(&info->ranges, address, range));) {
        const struct unit *unit = &info->units.items[range->owner];
        struct source_line other = place;
        if (place.file && !find_line(unit, address, &other) && !is_copy(first, unit, address))
            return true;
    }
    add_functions(first, address, place, lines);
    return true;
}

void debug_info_free(struct debug_info *info) {
    if (!info) return;
    for (size_t i = 0; i < info->units.count; i++) {
        packaged_unit_close(info->units.items[i].packaged);
        line_table_free(&info->units.items[i].lines);
        free(info->units.items[i].code.items);
        free(info->units.items[i].scopes.items);
        free(info->units.items[i].ranges.items);
    }
    free(info->units.items);
    free(info->ranges.items);
    free(info);
}
