// Reads a module's dynamic symbols from the image, so that they are known without its file.
#include "report/image/modules.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TAGS = 1024, MOST_TABLE_BYTES = 256 << 20 };

struct dynamic_tables {
    uint64_t symbols, names, name_bytes, hash, gnu_hash;
};

// glibc relocates these entries where it can write them. Other loaders never do.
static uint64_t run_time_address(const struct hs_module *record, uint64_t value) {
    return value >= record->start && value < record->end ? value : value + record->bias;
}

static struct dynamic_tables find_tables(const struct image *image,
                                         const struct loaded_module *module) {
    struct dynamic_tables tables = {0};
    Elf64_Dyn tags[MOST_TAGS];
    size_t count = image_read(image, module->dynamic_address, tags, sizeof tags) / sizeof *tags;
    for (size_t i = 0; i < count && tags[i].d_tag != DT_NULL; i++) {
        uint64_t address = run_time_address(module->record, tags[i].d_un.d_ptr);
        if (tags[i].d_tag == DT_SYMTAB) tables.symbols = address;
        if (tags[i].d_tag == DT_STRTAB) tables.names = address;
        if (tags[i].d_tag == DT_STRSZ) tables.name_bytes = tags[i].d_un.d_val;
        if (tags[i].d_tag == DT_HASH) tables.hash = address;
        if (tags[i].d_tag == DT_GNU_HASH) tables.gnu_hash = address;
    }
    return tables;
}

// A copy with a NUL after it, or NULL unless all of it is in the module.
static void *read_table(const struct image *image, const struct hs_module *record, uint64_t address,
                        uint64_t bytes) {
    if (address < record->start || address > record->end || bytes > record->end - address ||
        bytes > MOST_TABLE_BYTES)
        return NULL;
    void *table = zeroed(bytes + 1, 1);
    if (image_read(image, address, table, bytes) == bytes) return table;
    free(table);
    return NULL;
}

// The last symbol ends the chain of the bucket that starts latest.
static uint64_t count_by_gnu_hash(const struct image *image, const struct hs_module *record,
                                  uint64_t address) {
    struct {
        uint32_t bucket_count, first_hashed, bloom_words, bloom_shift;
    } header;
    if (image_read(image, address, &header, sizeof header) != sizeof header) return 0;
    address += sizeof header + header.bloom_words * sizeof(uint64_t);
    uint32_t *buckets = read_table(image, record, address, header.bucket_count * sizeof *buckets);
    uint64_t last = 0;
    for (size_t i = 0; buckets && i < header.bucket_count; i++)
        if (buckets[i] > last) last = buckets[i];
    free(buckets);
    if (last < header.first_hashed) return 0;
    uint32_t chain[1024];
    address += (header.bucket_count + last - header.first_hashed) * sizeof *chain;
    size_t count = image_read(image, address, chain, sizeof chain) / sizeof *chain;
    for (size_t i = 0; i < count; i++)
        if (chain[i] & 1) return last + i + 1;
    return 0;
}

static uint64_t count_symbols(const struct image *image, const struct hs_module *record,
                              const struct dynamic_tables *tables) {
    uint32_t header[2];
    if (tables->hash && image_read(image, tables->hash, header, sizeof header) == sizeof header)
        return header[1];
    return tables->gnu_hash ? count_by_gnu_hash(image, record, tables->gnu_hash) : 0;
}

// The range of a thread-local symbol is within the module's block.
static void visit_symbols(const struct image *image, const struct loaded_module *module,
                          bool wants_tls, export_visitor *visit, void *data) {
    if (!module->dynamic_address) return;
    const struct hs_module *record = module->record;
    struct dynamic_tables tables = find_tables(image, module);
    uint64_t count = count_symbols(image, record, &tables);
    Elf64_Sym *symbols = read_table(image, record, tables.symbols, count * sizeof *symbols);
    char *names = read_table(image, record, tables.names, tables.name_bytes);
    for (size_t i = 0; symbols && i < module->redirections.count; i++) {
        struct hs_redirection row = module->redirections.items[i];
        uint64_t index = (row.symbol - tables.symbols) / sizeof *symbols;
        if (index < count) symbols[index].st_value = row.value;
    }
    for (size_t i = 0; symbols && names && i < count; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
            (type == STT_TLS) != wants_tls || symbol->st_name >= tables.name_bytes)
            continue;
        uint64_t start = (wants_tls ? 0 : record->bias) + symbol->st_value;
        visit(&(struct exported_symbol){names + symbol->st_name,
                                        {start, start + symbol->st_size},
                                        type == STT_FUNC || type == STT_GNU_IFUNC},
              data);
    }
    free(symbols);
    free(names);
}

void module_visit_exports(const struct image *image, const struct loaded_module *module,
                          export_visitor *visit, void *data) {
    visit_symbols(image, module, false, visit, data);
}

static void keep_if_named(const struct exported_symbol *symbol, void *data) {
    struct exported_symbol *wanted = data;
    if (!wanted->range.start && strcmp(symbol->name, wanted->name) == 0)
        wanted->range = symbol->range;
}

struct address_range module_export(const struct image *image, const struct loaded_module *module,
                                   const char *name) {
    struct exported_symbol wanted = {.name = name};
    module_visit_exports(image, module, keep_if_named, &wanted);
    return wanted.range;
}

struct address_range module_tls_export(const struct image *image,
                                       const struct loaded_module *module, const char *name) {
    struct exported_symbol wanted = {.name = name};
    visit_symbols(image, module, true, keep_if_named, &wanted);
    return wanted.range;
}

// No hash table counts the symbols of a module that defines none, so this goes by their names.
bool module_imports_any(const struct image *image, const struct loaded_module *module,
                        const char *const *wanted, size_t wanted_count) {
    if (!module->dynamic_address) return false;
    struct dynamic_tables tables = find_tables(image, module);
    char *names = read_table(image, module->record, tables.names, tables.name_bytes);
    bool is_found = false;
    for (size_t i = 0; names && i < wanted_count && !is_found; i++)
        is_found = memmem(names, tables.name_bytes, wanted[i], strlen(wanted[i]) + 1) &&
                   !module_export(image, module, wanted[i]).start;
    free(names);
    return is_found;
}
