#include "unwind/modules.h"

#include "sampler/filter.h"
#include "sampler/lock.h"
#include "sampler/table.h"

#include <dlfcn.h>
#include <string.h>

uint32_t hs_modules_unloaded;

static struct hs_lock lock;
// From link_map to one more than the generation in which it was first seen, or to zero once freed.
static struct hs_table watched = {.shared = true};

static bool read_header(uintptr_t address, bool known_readable, struct hs_image *image) {
    const ElfW(Ehdr) *header = (const void *)address;
    if (!address || (!known_readable && !hs_is_readable(address)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff > HS_PAGE_BYTES - header->e_phnum * sizeof(ElfW(Phdr)) ||
        header->e_phnum > HS_PAGE_BYTES / sizeof(ElfW(Phdr)))
        return false;
    image->segments = (const void *)(address + header->e_phoff);
    image->segment_count = header->e_phnum;
    return true;
}

static void read_program(struct hs_image *image) {
    image->segments = (const void *)hs_auxiliary(AT_PHDR);
    image->segment_count = hs_auxiliary(AT_PHNUM);
}

// Under the lock.
static bool watch(uintptr_t map) {
    if (hs_table_get(&watched, map)) return true;
    if (!hs_table_make_room(&watched)) return false;
    hs_filter_add(map);
    return hs_table_put(&watched, map, (uint64_t)hs_modules_generation() + 1);
}

#if __GLIBC_PREREQ(2, 35)

bool hs_image_at(uintptr_t address, struct hs_image *image) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) return false;
    const struct link_map *map = image->map = found.dlfo_link_map;
    if (!map->l_name[0] && !map->l_prev) {
        read_program(image);
        return true;
    }
    // A module with holes is reported one segment at a time, and its header is at its bias.
    uintptr_t start = (uintptr_t)found.dlfo_map_start;
    bool seen = start == map->l_addr && hs_table_get(&watched, (uintptr_t)map);
    return read_header(start, seen, image) || read_header(map->l_addr, false, image);
}

#else

// Walks the loader's list without its lock. Each link is watched before it is followed, and the
// free of a watched link waits for our lock, so none vanishes under us. A module's own memory may
// be gone already, so only the links are read: code lies between its bias and its dynamic section.
static const struct link_map *search_list(uintptr_t address) {
    uintptr_t vdso = hs_auxiliary(AT_SYSINFO_EHDR);
    const struct link_map *found = NULL;
    for (const struct link_map *map = _r_debug.r_map, *next;
         (next = HS_LOAD(map->l_next, ACQUIRE));) {
        if (!watch((uintptr_t)next)) return NULL;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (HS_LOAD(map->l_next, ACQUIRE) != next) continue;
        map = next;
        // The vDSO's code comes after its dynamic section, and fits in two pages.
        uintptr_t end = map->l_addr == vdso ? vdso + 2 * HS_PAGE_BYTES : (uintptr_t)map->l_ld;
        // The kernel leaves holes in the loader's own span, and other modules may lie in them.
        if (map->l_addr && address >= map->l_addr && address < end &&
            (!found || map->l_addr > found->l_addr))
            found = map;
    }
    return found;
}

bool hs_image_at(uintptr_t address, struct hs_image *image) {
    image->map = _r_debug.r_map;
    read_program(image);
    if (!image->map) return false;
    if (hs_image_segment_at(image, address)) return true;
    if (!hs_lock(&lock)) return false;
    image->map = search_list(address);
    hs_unlock(&lock);
    return image->map && read_header(image->map->l_addr, false, image) &&
           hs_image_segment_at(image, address);
}

#endif

const ElfW(Phdr) *hs_image_segment(const struct hs_image *image, uint32_t type) {
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type) return &image->segments[i];
    return NULL;
}

const ElfW(Phdr) *hs_image_segment_at(const struct hs_image *image, uintptr_t address) {
    for (size_t i = 0; i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
            address - image->map->l_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const uint8_t *hs_image_note(const struct hs_image *image, const char *owner, uint32_t type,
                             size_t *bytes) {
    for (size_t i = 0; i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        uintptr_t at = image->map->l_addr + segment->p_vaddr, end = at + segment->p_filesz;
        if (segment->p_type != PT_NOTE || !hs_image_segment_at(image, at) ||
            !hs_image_segment_at(image, end - 1))
            continue;
        uintptr_t slack = segment->p_align == 8 ? 7 : 3;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)at;
            uintptr_t contents = (at + sizeof *note + note->n_namesz + slack) & ~slack;
            if (contents + note->n_descsz > end) break;
            if (note->n_type == type && note->n_namesz > strlen(owner) &&
                memcmp(note + 1, owner, strlen(owner) + 1) == 0) {
                *bytes = note->n_descsz;
                return (const uint8_t *)contents;
            }
            at = (contents + note->n_descsz + slack) & ~slack;
        }
    }
    return NULL;
}

bool hs_modules_find_code(uintptr_t address, struct hs_code *code) {
    struct hs_image image;
    if (!hs_image_at(address, &image)) return false;
    *code = (struct hs_code){
        .start = UINTPTR_MAX, .bias = image.map->l_addr, .path = image.map->l_name};
    for (size_t i = 0; i < image.segment_count; i++) {
        const ElfW(Phdr) *segment = &image.segments[i];
        if (segment->p_type != PT_LOAD) continue;
        uintptr_t start = code->bias + segment->p_vaddr, page = start & -(uintptr_t)HS_PAGE_BYTES;
        if (address - start < segment->p_memsz) {
            code->segment_start = start;
            code->segment_bytes = segment->p_memsz;
        }
        if (page < code->start) code->start = page;
        if (start + segment->p_memsz > code->end) code->end = start + segment->p_memsz;
    }
    code->build_id = hs_image_note(&image, "GNU", NT_GNU_BUILD_ID, &code->build_id_bytes);
    if (code->build_id_bytes > HS_MAX_BUILD_ID_BYTES) code->build_id_bytes = 0;
    uint64_t first_seen = hs_table_get(&watched, (uintptr_t)image.map);
    code->generation = first_seen ? (uint32_t)(first_seen - 1) : hs_modules_generation();
    code->is_profiler = hs_image_segment_at(&image, (uintptr_t)&watched);
    return address >= code->start && address < code->end && address - code->start <= UINT32_MAX;
}

bool hs_modules_watch(const struct hs_image *image) {
    uintptr_t map = (uintptr_t)image->map;
    if (hs_table_get(&watched, map)) return true;
    if (!hs_lock(&lock)) return false;
    bool is_watched = watch(map);
    hs_unlock(&lock);
    return is_watched;
}

HS_COLD static void note_unload(uintptr_t map) {
    __atomic_fetch_add(&hs_modules_unloaded, 1, __ATOMIC_RELEASE);
    if (!hs_lock(&lock)) return;
    if (hs_table_put(&watched, map, 0)) hs_filter_remove(map);
    hs_unlock(&lock);
}

void hs_modules_note_free(uintptr_t block) {
    if (HS_UNLIKELY(hs_table_get(&watched, block))) note_unload(block);
}

void hs_modules_after_fork(void) {
    if (!hs_lock_reset(&lock)) return;
    watched = (struct hs_table){.shared = true};
    hs_modules_unloaded++;
}
