#include "report/scan/types.h"

#include "report/base/text.h"
#include "report/scan/names.h"
#include "report/symbolize/demangle.h"

#include <stdlib.h>
#include <string.h>

#define VTABLE_PREFIX "vtable for "

enum { MOST_NAME_BYTES = 4096, MOST_CACHED_WORDS = 1 << 20 };

// What precedes the place in a vtable that objects point to.
struct vtable_head {
    int64_t offset_to_top;
    uint64_t typeinfo; // zero without RTTI
};

struct typeinfo {
    uint64_t vtable;
    uint64_t name;
};

struct type_finder {
    const struct image *image;
    const loaded_modules *modules;
    struct module_names *names;
    struct index words;
    VECTOR(const char *) types; // beside the words
    struct string_pool strings;
};

struct type_finder *type_finder_open(const struct image *image, const loaded_modules *modules,
                                     const struct search *search) {
    struct type_finder *finder = zeroed(1, sizeof *finder);
    finder->image = image;
    finder->modules = modules;
    finder->names = module_names_open(image, modules, search);
    return finder;
}

static const char *type_of_vtable_symbol(struct type_finder *finder, const char *symbol) {
    char *name = function_name(symbol);
    const char *type = starts_with(name, VTABLE_PREFIX)
                           ? intern(&finder->strings, name + strlen(VTABLE_PREFIX))
                           : NULL;
    free(name);
    return type;
}

static bool read_in_module(const struct type_finder *finder, uint64_t address, void *bytes,
                           size_t count) {
    return module_at(finder->modules, address) &&
           image_read(finder->image, address, bytes, count) == count;
}

// A name comes only from a module's read-only file, so it is never the program's data.
static bool read_name(const struct type_finder *finder, uint64_t typeinfo,
                      char name[MOST_NAME_BYTES], uint64_t *vtable) {
    struct typeinfo info;
    if (!read_in_module(finder, typeinfo, &info, sizeof info)) return false;
    const struct region *region = image_region_at(finder->image, info.name);
    if (!region || !region->path || region->is_writable || !module_at(finder->modules, info.name))
        return false;
    uint64_t room = region->end - info.name;
    size_t count =
        image_read(finder->image, info.name, name, room < MOST_NAME_BYTES ? room : MOST_NAME_BYTES);
    *vtable = info.vtable;
    return memchr(name, '\0', count) != NULL;
}

// A class's typeinfo is itself an object, of a class such as __cxxabiv1::__si_class_type_info.
static bool is_typeinfo_vtable(const struct type_finder *finder, uint64_t vtable) {
    struct vtable_head head;
    char name[MOST_NAME_BYTES];
    return read_in_module(finder, vtable - sizeof head, &head, sizeof head) &&
           read_name(finder, head.typeinfo, name, &vtable) && starts_with(name, "N10__cxxabiv1");
}

static const char *type_by_typeinfo(struct type_finder *finder, uint64_t typeinfo) {
    char name[MOST_NAME_BYTES];
    uint64_t vtable;
    if (!read_name(finder, typeinfo, name, &vtable) || !is_typeinfo_vtable(finder, vtable))
        return NULL;
    // gcc marks the names of local types with a star.
    char *symbol = text_format("_ZTV%s", name + (name[0] == '*'));
    const char *type = type_of_vtable_symbol(finder, symbol);
    free(symbol);
    return type;
}

// A block that begins with a pointer to a secondary vtable is not an object of that type.
static const char *find_type(struct type_finder *finder, const struct loaded_module *module,
                             uint64_t word) {
    struct vtable_head head;
    if (!read_in_module(finder, word - sizeof head, &head, sizeof head) || head.offset_to_top)
        return NULL;
    const char *type = head.typeinfo ? type_by_typeinfo(finder, head.typeinfo) : NULL;
    if (type) return type;
    const char *symbol =
        module_symbol_at(finder->names, module, SYMBOL_DATA, word - sizeof head).name;
    return symbol && starts_with(symbol, "_ZTV") ? type_of_vtable_symbol(finder, symbol) : NULL;
}

const char *type_of_first_word(struct type_finder *finder, uint64_t word) {
    const struct loaded_module *module =
        word % sizeof word ? NULL : module_at(finder->modules, word);
    if (!module) return NULL;
    if (finder->words.count == MOST_CACHED_WORDS) {
        index_free(&finder->words);
        finder->words = (struct index){0};
        finder->types.count = 0;
    }
    uint32_t number;
    if (INDEX_ADD(&finder->words, &number, word))
        PUSH(finder->types, find_type(finder, module, word));
    return finder->types.items[number];
}

void type_finder_close(struct type_finder *finder) {
    if (!finder) return;
    module_names_close(finder->names);
    index_free(&finder->words);
    free((void *)finder->types.items);
    string_pool_free(&finder->strings);
    free(finder);
}
