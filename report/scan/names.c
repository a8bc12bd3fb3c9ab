#include "report/scan/names.h"

#include "report/symbolize/module_files.h"

#include <stdlib.h>

struct named_module {
    bool is_open;
    struct module_files files;
    bool has_table[SYMBOL_KINDS];
    struct symbol_table tables[SYMBOL_KINDS];
};

struct module_names {
    const struct image *image;
    const loaded_modules *modules;
    const struct search *search;
    struct named_module *named; // beside the modules
    struct string_pool strings;
};

struct export_copier {
    struct symbol_table *table;
    struct string_pool *strings;
    uint64_t bias;
};

struct module_names *module_names_open(const struct image *image, const loaded_modules *modules,
                                       const struct search *search) {
    struct module_names *names = zeroed(1, sizeof *names);
    *names = (struct module_names){.image = image, .modules = modules, .search = search};
    names->named = zeroed(modules->count + 1, sizeof *names->named);
    return names;
}

static void copy_export(const struct exported_symbol *symbol, void *data) {
    const struct export_copier *copier = data;
    struct symbol_table *table = copier->table;
    if (table->kind != (symbol->is_function ? SYMBOL_CODE : SYMBOL_DATA)) return;
    ranges_add(&table->ranges, symbol->range.start - copier->bias, symbol->range.end - copier->bias,
               table->symbols.count);
    PUSH(table->symbols, (struct symbol){intern(copier->strings, symbol->name), false});
}

static const struct symbol_table *
table_of(struct module_names *names, const struct loaded_module *module, enum symbol_kind kind) {
    struct named_module *named = &names->named[module - names->modules->items];
    struct symbol_table *table = &named->tables[kind];
    if (named->has_table[kind]) return table;
    if (!named->is_open)
        module_files_open(&named->files, module->record, names->search, NEED_SYMBOLS);
    named->is_open = named->has_table[kind] = true;
    table->kind = kind;
    if (!named->files.first.elf)
        module_visit_exports(names->image, module, copy_export,
                             &(struct export_copier){table, &names->strings, module->record->bias});
    module_files_add_symbols(&named->files, table);
    return table;
}

struct found_symbol module_symbol_at(struct module_names *names, const struct loaded_module *module,
                                     enum symbol_kind kind, uint64_t address) {
    const struct symbol_table *table = table_of(names, module, kind);
    uint64_t bias = kind == SYMBOL_TLS ? 0 : module->record->bias;
    const struct range *range = symbol_table_range(table, address - bias);
    if (!range) return (struct found_symbol){0};
    return (struct found_symbol){table->symbols.items[range->owner].name,
                                 {range->start + bias, range->end + bias}};
}

void module_names_close(struct module_names *names) {
    for (size_t i = 0; i < names->modules->count; i++) {
        for (size_t kind = 0; kind < SYMBOL_KINDS; kind++)
            symbol_table_free(&names->named[i].tables[kind]);
        module_files_close(&names->named[i].files);
    }
    free(names->named);
    string_pool_free(&names->strings);
    free(names);
}
