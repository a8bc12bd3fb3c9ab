#include "unwind/python/interpreter.h"

#include "unwind/elf/symbols.h"

enum { FINAL_RELEASE = 0xf0, PASSED_SLOTS = 32 };

struct hs_python *hs_python_found;

static bool is_searching;
// Modules that have been considered, each with its generation in the top bits.
static uintptr_t passed[PASSED_SLOTS];

void *hs_python_symbol(const struct hs_python *python, const char *name) {
    return hs_symbols_defined(python->map, name);
}

// A function that every version has, and PyPy under its own prefix.
static uintptr_t find_landmark(const struct link_map *map) {
    void *function = hs_symbols_defined(map, "Py_IsInitialized");
    return (uintptr_t)(function ? function : hs_symbols_defined(map, "PyPy_IsInitialized"));
}

// Py_Version came with 3.11. Before that, each version is known by a function that it added.
static uint32_t find_version(const struct hs_python *python) {
    const unsigned long *version = hs_python_symbol(python, "Py_Version");
    if (version) return (uint32_t)*version;
    if (hs_python_symbol(python, "PyType_GetName")) return 0;
    if (hs_python_symbol(python, "Py_NewRef")) return 0x030a0000 | FINAL_RELEASE;
    return hs_python_symbol(python, "PyCMethod_New") ? 0x03090000 | FINAL_RELEASE : 0;
}

static bool agrees_with_published(const struct hs_python *python,
                                  const struct hs_python_layout *layout) {
    const struct hs_python_published *published = layout->published;
    if (!published->place) return true;
    const char *offsets = hs_python_symbol(python, "_PyRuntime");
    if (!offsets || memcmp(offsets, "xdebugpy", strlen("xdebugpy")) != 0) return false;
    for (; published->place; published++)
        if (*(const uint64_t *)(offsets + published->place) != published->value) return false;
    return true;
}

// Only a free-threaded build has shared reference counts. Only a debug build checks for negative
// ones.
static const struct hs_python_layout *find_layout(const struct hs_python *python) {
    if (python->version >> 24 != 3 || (python->version & 0xff) != FINAL_RELEASE ||
        hs_python_symbol(python, "_Py_NegativeRefcount"))
        return NULL;
    bool is_free_threaded = hs_python_symbol(python, "_Py_DecRefShared");
    for (const struct hs_python_layout *layout = hs_python_layouts; layout->minor; layout++)
        if (layout->minor == (python->version >> 16 & 0xff) &&
            layout->is_free_threaded == is_free_threaded)
            return agrees_with_published(python, layout) ? layout : NULL;
    return NULL;
}

static hs_python_getter *find_getter(const struct hs_python *python, const char *name) {
    return (hs_python_getter *)hs_python_symbol(python, name);
}

// A build that traces references has a longer object header before 3.13, which the size betrays.
static void describe(struct hs_python *python) {
    python->version = find_version(python);
    const struct hs_python_layout *layout = find_layout(python);
    const char *code_type = hs_python_symbol(python, "PyCode_Type");
    void *is_initialized = hs_python_symbol(python, "Py_IsInitialized");
    python->thread_state = find_getter(python, "PyGILState_GetThisThreadState");
    if (!layout || !code_type || !is_initialized || !python->thread_state ||
        *(const size_t *)(code_type + layout->type_bytes) != layout->code_bytes)
        return;
    python->is_initialized = (int (*)(void))is_initialized;
    python->code_type_name = *(const uintptr_t *)(code_type + layout->type_name);
    python->layout = layout;
    if (layout->minor >= 12) return;
    python->newest_interpreter = find_getter(python, "PyInterpreterState_Head");
    python->main_interpreter = find_getter(python, "PyInterpreterState_Main");
    if (python->newest_interpreter && python->main_interpreter)
        python->gil_holder = find_getter(python, "_PyThreadState_UncheckedGet");
}

static bool is_same(const struct hs_python *one, const struct hs_python *other) {
    return one->map == other->map && one->layout == other->layout &&
           one->code.start == other->code.start && one->code.bytes == other->code.bytes &&
           one->is_initialized == other->is_initialized &&
           one->thread_state == other->thread_state && one->code_type_name == other->code_type_name;
}

// Threads that race here have found the same thing, and the loser's copy is dropped.
static void publish(const struct hs_image *image, const struct hs_python *python) {
    struct hs_python *known = HS_LOAD(hs_python_found, ACQUIRE);
    if (known && is_same(known, python)) {
        HS_STORE(known->generation, python->generation, RELAXED);
        return;
    }
    struct hs_python *copy = hs_map(sizeof *copy);
    if (!copy) return;
    *copy = *python;
    if (python->layout) copy->evaluator = hs_evaluator_find(image, python->code);
    if (!__atomic_compare_exchange_n(&hs_python_found, &known, copy, false, __ATOMIC_RELEASE,
                                     __ATOMIC_RELAXED))
        hs_unmap(copy, sizeof *copy);
}

HS_COLD static void examine(const struct hs_image *image, uint32_t generation) {
    const ElfW(Phdr) *segment = hs_image_segment_at(image, find_landmark(image->map));
    if (!segment || !hs_modules_watch(image)) return;
    struct hs_python python = {.generation = generation,
                               .map = image->map,
                               .code = {image->map->l_addr + segment->p_vaddr, segment->p_memsz}};
    describe(&python);
    // A module that only borrows the name must not hide an interpreter.
    if (python.layout || !hs_python_current()) publish(image, &python);
}

void hs_python_consider(const struct hs_image *image) {
    const struct hs_python *current = hs_python_current();
    if (!is_searching || (current && current->layout)) return;
    uint32_t generation = hs_modules_generation();
    uintptr_t map = (uintptr_t)image->map, mark = map ^ (uintptr_t)generation << 48;
    uintptr_t *slot = &passed[map / 16 % PASSED_SLOTS];
    if (HS_LOAD(*slot, ACQUIRE) == mark) return;
    if (find_landmark(image->map)) examine(image, generation);
    HS_STORE(*slot, mark, RELEASE);
}

void hs_python_search(void) {
    struct hs_image image;
    if (!is_searching || !hs_image_at(hs_auxiliary(AT_ENTRY), &image)) return;
    for (const struct link_map *map = image.map; map; map = map->l_next) {
        uintptr_t landmark = find_landmark(map);
        if (landmark && hs_image_at(landmark, &image)) hs_python_consider(&image);
    }
}

void hs_python_open(bool is_wanted) {
    is_searching = is_wanted;
    if (!is_wanted) HS_STORE(hs_python_found, NULL, RELAXED);
}
