#include "preload/attach/bindings.h"

#include "preload/attach/hook_table.h"
#include "preload/runtime/lookup.h"
#include "sampler/format/attach.h"
#include "unwind/elf/patch.h"

#include <string.h>

struct binding {
    const struct hs_hook *hook;
    struct hs_definition original;
    bool is_basic;   // one of the four that the loader uses too
    uintptr_t libcs; // of a basic one: libc's, if another allocator has displaced it
};

static struct binding bindings[HS_MOST_HOOKS], *bindings_end = bindings;
static unsigned bound_kinds; // whose slots have all been changed
static bool has_bypass;

__attribute__((visibility("default"))) struct hs_redirection heapsieve_redirections[HS_MOST_HOOKS];

// A Bloom filter of the addresses in `bindings`, which spares most relocations the search.
static bool may_be_known[4096];
#define MAY_BE_KNOWN(address) may_be_known[(address) / 16 % sizeof may_be_known]

static bool is_basic(const char *name) {
    return !strcmp(name, "malloc") || !strcmp(name, "calloc") || !strcmp(name, "realloc") ||
           !strcmp(name, "free");
}

// The executable calls its own functions directly. If `free` were one, we would see only some
// frees.
void hs_bindings_find(void) {
    const struct link_map *program = _r_debug.r_map;
    bool owns_heap =
        hs_look_up_first("malloc").map == program || hs_look_up_first("free").map == program;
    bindings_end = bindings;
    for (const struct hs_hook *hook = hs_hooks; hook->name; hook++) {
        struct binding binding = {hook, hs_look_up_first(hook->name), is_basic(hook->name), 0};
        if (!binding.original.is_function || binding.original.map == program ||
            (owns_heap && hook->kind == HS_HOOK_HEAP))
            continue;
        void *libcs = binding.is_basic ? hs_look_up_in_libc(hook->name) : NULL;
        if (libcs != binding.original.address) binding.libcs = (uintptr_t)libcs;
        MAY_BE_KNOWN((uintptr_t)binding.original.address) = true;
        MAY_BE_KNOWN((uintptr_t)hook->function) = true;
        if (binding.libcs) MAY_BE_KNOWN(binding.libcs) = true;
        heapsieve_redirections[bindings_end - bindings] = (struct hs_redirection){
            (uintptr_t)binding.original.symbol, binding.original.symbol->st_value};
        *bindings_end++ = binding;
    }
}

struct pass {
    unsigned kinds;
    bool binds; // or else unbinds
    struct hs_patch patch;
};

static void swap(struct pass *pass, const struct binding *binding, const struct hs_image *image,
                 uintptr_t *word, uintptr_t bias) {
    uintptr_t original = (uintptr_t)binding->original.address - bias,
              hook = (uintptr_t)binding->hook->function - bias;
    if (binding->hook->kind & pass->kinds)
        hs_patch_word(&pass->patch, image, word, pass->binds ? original : hook,
                      pass->binds ? hook : original);
}

// The loader adds the module's bias to a symbol's value, and does not mind where that leads.
static void swap_symbols(struct pass *pass) {
    struct hs_image image = {0};
    for (const struct binding *binding = bindings; binding < bindings_end; binding++) {
        const struct hs_definition *original = &binding->original;
        if ((image.map && image.map == original->map) ||
            hs_image_at((uintptr_t)original->address, &image))
            swap(pass, binding, &image, &original->symbol->st_value, original->map->l_addr);
        else
            pass->patch.error = ENOEXEC, image.map = NULL;
    }
}

// A lazy call that was being resolved during the attach may have stored the original afterwards.
static void look_for_bypass(const struct pass *pass, const struct binding *binding, uintptr_t value,
                            bool of_plt) {
    bool was_missed = !pass->binds && of_plt && binding->hook->kind & bound_kinds & HS_HOOK_HEAP &&
                      value == (uintptr_t)binding->original.address;
    if (was_missed || (value && value == binding->libcs)) has_bypass = true;
}

static bool holds_address(const ElfW(Rela) *relocation) {
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    return (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64) &&
           relocation->r_offset % sizeof(uintptr_t) == 0;
}

// Before glibc 2.35, an address finds its module only if it lies below the dynamic section.
static bool find_image(const struct link_map *map, struct hs_image *image) {
    return (hs_image_at((uintptr_t)map->l_ld, image) && image->map == map) ||
           (hs_image_at(map->l_addr, image) && image->map == map);
}

// A lazy slot that is not resolved yet is left to the symbols. One that holds the executable's stub
// leads through the executable's own slot.
static void swap_slots_of(struct pass *pass, const struct link_map *map, bool of_plt) {
    struct hs_symbols symbols = hs_symbols_of(map);
    struct hs_image image = {0};
    for (struct hs_relocations rest = hs_relocations_of(map, of_plt);
         symbols.entries && rest.first < rest.end; rest.first++) {
        if (!holds_address(rest.first)) continue;
        uintptr_t *slot = (uintptr_t *)(map->l_addr + rest.first->r_offset),
                  value = HS_LOAD(*slot, RELAXED);
        if (!MAY_BE_KNOWN(value)) continue;
        const char *name = symbols.names + symbols.entries[ELF64_R_SYM(rest.first->r_info)].st_name;
        for (const struct binding *binding = bindings; binding < bindings_end; binding++) {
            if ((value != (uintptr_t)binding->original.address &&
                 value != (uintptr_t)binding->hook->function && value != binding->libcs) ||
                strcmp(name, binding->hook->name) != 0)
                continue;
            look_for_bypass(pass, binding, value, of_plt);
            if (image.map || find_image(map, &image))
                swap(pass, binding, &image, slot, 0);
            else
                pass->patch.error = ENOEXEC, image.map = NULL;
        }
    }
}

// Since glibc 2.32 the loader looks up the allocator once, and keeps it in its RELRO, in variables
// that have neither a name nor a relocation. Its table of unique symbols has a copy of `free`, in
// the data that follows.
static void swap_loaders_pointers(struct pass *pass) {
    struct hs_image image;
    const ElfW(Phdr) *relro =
        hs_image_at(_r_debug.r_brk, &image) ? hs_image_segment(&image, PT_GNU_RELRO) : NULL;
    const ElfW(Phdr) *data =
        relro ? hs_image_segment_at(&image, image.map->l_addr + relro->p_vaddr) : NULL;
    if (!data) return;
    uintptr_t start = image.map->l_addr + data->p_vaddr,
              *word = (uintptr_t *)(start & -sizeof start);
    for (; (uintptr_t)(word + 1) <= start + data->p_filesz; word++)
        for (const struct binding *binding = bindings;
             binding < bindings_end && MAY_BE_KNOWN(*word); binding++)
            if (binding->is_basic) swap(pass, binding, &image, word, 0);
}

static void swap_slots(struct pass *pass) {
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC) continue;
        swap_slots_of(pass, map, false);
        swap_slots_of(pass, map, true);
    }
    swap_loaders_pointers(pass);
}

int hs_bind_symbols(unsigned kinds) {
    struct pass pass = {kinds, .binds = true};
    swap_symbols(&pass);
    return hs_patch_end(&pass.patch);
}

int hs_bind_slots(unsigned kinds) {
    struct pass pass = {kinds, .binds = true};
    swap_slots(&pass);
    bound_kinds = kinds;
    return hs_patch_end(&pass.patch);
}

int hs_unbind(void) {
    struct pass pass = {.kinds = ~0U};
    swap_slots(&pass); // first, while a slot that holds the original is still a sign of a bypass
    bound_kinds = 0;
    swap_symbols(&pass);
    swap_slots(&pass); // for the lazy calls that were resolved meanwhile
    return hs_patch_end(&pass.patch);
}

bool hs_bindings_take_bypass(void) {
    bool had_bypass = has_bypass;
    has_bypass = false;
    return had_bypass;
}
