#include "report/symbolize/symbol_table.h"

#include "report/base/text.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

static enum symbol_kind kind_of(const GElf_Sym *entry) {
    int type = GELF_ST_TYPE(entry->st_info);
    if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) return SYMBOL_CODE;
    if (type == STT_OBJECT) return SYMBOL_DATA;
    return type == STT_TLS ? SYMBOL_TLS : SYMBOL_KINDS;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Data *data, size_t names) {
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        if (kind_of(&entry) != table->kind || !entry.st_size || entry.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, names, entry.st_name);
        if (!name || !*name) continue;
        ranges_add(&table->ranges, entry.st_value, entry.st_value + entry.st_size,
                   table->symbols.count);
        PUSH(table->symbols, (struct symbol){name, GELF_ST_BIND(entry.st_info) == STB_LOCAL});
    }
}

void symbol_table_add(struct symbol_table *table, Elf *elf) {
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header)) continue;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_section(table, elf, elf_getdata(section, NULL), header.sh_link);
    }
    ranges_sort(&table->ranges);
}

// Among aliases, strdup is more familiar than __strdup, and that than the local __GI___strdup.
static bool is_more_familiar(const struct symbol *a, const struct symbol *b) {
    if (a->is_local != b->is_local) return b->is_local;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores) return a_underscores < b_underscores;
    return strcspn(a->name, "@") < strcspn(b->name, "@");
}

const struct range *symbol_table_range(const struct symbol_table *table, uint64_t address) {
    const struct range *best = ranges_holding(&table->ranges, address, NULL), *range = best;
    for (; range && range->start == best->start;
         range = ranges_holding(&table->ranges, address, range))
        if (!is_more_familiar(&table->symbols.items[best->owner],
                              &table->symbols.items[range->owner]))
            best = range;
    return best;
}

// Whether it is the function, or a piece of it such as "f.cold". gcc gives a C++ function that is
// not exported only its bare name.
static bool is_named(const char *symbol, const char *function) {
    if (starts_with(symbol, function) && strchr(".@", symbol[strlen(function)])) return true;
    if (!starts_with(symbol, "_Z")) return false;
    int length = (int)strcspn(function, "<");
    char *mangled = text_format("%d%.*s", length, length, function);
    bool is_inside = strstr(symbol, mangled);
    free(mangled);
    return is_inside;
}

const char *symbol_table_alias(const struct symbol_table *table, uint64_t address,
                               const char *function) {
    const char *alias = symbol_table_find(table, address);
    if (!alias || !function) return alias;
    if (!starts_with(alias, "_Z") && !starts_with(function, "_Z") &&
        strspn(function, "_") > strspn(alias, "_"))
        return alias;
    // This ends at the first in the table, which is the one that a linker keeps.
    for (const struct range *range = NULL;
         (range = ranges_holding(&table->ranges, address, range));)
        if (is_named(table->symbols.items[range->owner].name, function))
            alias = table->symbols.items[range->owner].name;
    return alias;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    const struct range *range = symbol_table_range(table, address);
    return range ? table->symbols.items[range->owner].name : NULL;
}

void symbol_table_free(struct symbol_table *table) {
    free(table->symbols.items);
    free(table->ranges.items);
}
