#include "unwind/elf/modules.h"

#include "sampler/os/lock.h"
#include "sampler/os/table.h"

#include <dlfcn.h>
#include <string.h>

// Short, since the same sample may yet have to wait for the recorder.
enum { TIMEOUT_NS = HS_SHORT_TIMEOUT_NS / 4 };

enum { LEAST_LINK_MAP_BYTES = 1000 }; // glibc's has more

uint32_t hs_modules_unloaded;

static uint32_t list_readers;
static struct hs_lock lock;
static struct hs_free_watch free_watch;
// From link_map to one more than the generation in which it was first seen, or to zero once freed.
static struct hs_table watched = {.shared = true};

// A Bloom filter of all that were ever watched, which spares most frees the table.
static bool may_be_watched[1024];
#define MAY_BE_WATCHED(map) may_be_watched[(map) / 16 % sizeof may_be_watched]

static bool read_header(uintptr_t address, bool known_readable, struct hs_image *image) {
    const ElfW(Ehdr) *header = (const void *)address;
    if (!address || (!known_readable && hs_try_reading(address)) ||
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

// The loader knows where the program headers are when a tool such as BOLT or patchelf has moved
// them. Past the public part of a link_map it keeps their address, the entry point and their count.
// The program's own link_map, for which those are known, shows where.
HS_COLD static bool ask_loader(struct hs_image *image) {
    const struct loaders_record {
        const ElfW(Phdr) *segments;
        uintptr_t entry;
        uint16_t segment_count;
    } * record;
    struct hs_image program;
    read_program(&program);
    for (size_t at = sizeof *image->map; _r_debug.r_map && at < LEAST_LINK_MAP_BYTES;
         at += sizeof at) {
        record = (const void *)((uintptr_t)_r_debug.r_map + at);
        if (record->segments != program.segments || record->segment_count != program.segment_count)
            continue;
        record = (const void *)((uintptr_t)image->map + at);
        if (!record->segments || hs_try_reading((uintptr_t)record->segments) == -EFAULT)
            return false;
        image->segments = record->segments;
        image->segment_count = record->segment_count;
        return true;
    }
    return false;
}

void hs_modules_open(struct hs_free_watch watch) {
    free_watch.remove = watch.remove;
    HS_STORE(free_watch.add, watch.add, RELEASE);
}

// Before hs_modules_open nothing is cached, so no unload matters.
static bool watch(uintptr_t map) {
    if (!HS_LOAD(free_watch.add, ACQUIRE) || hs_table_get(&watched, map)) return true;
    if (!hs_lock(&lock, &(uint64_t){TIMEOUT_NS})) return false;
    bool is_watched = hs_table_get(&watched, map);
    if (!is_watched && hs_table_make_room(&watched)) {
        HS_STORE(MAY_BE_WATCHED(map), true, RELAXED);
        free_watch.add(map);
        is_watched = hs_table_put(&watched, map, (uint64_t)hs_modules_generation() + 1);
    }
    hs_unlock(&lock);
    return is_watched;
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
    bool is_readable =
        start == map->l_addr && (hs_table_get(&watched, (uintptr_t)map) ||
                                 hs_seccomp_is_inherited() || hs_try_reading(start) != -EFAULT);
    return read_header(start, is_readable, image) || read_header(map->l_addr, false, image) ||
           ask_loader(image);
}

#else

// Walks the loader's list without its lock. Each link is watched before it is followed, and a
// watched link is not freed while the list is being read, so none vanishes under us. The search
// starts again after any unload, since such a link no longer leads anywhere. A module's own memory
// may be gone already, so only the links are read: code lies between its bias and its dynamic
// section.
static const struct link_map *search_list(uintptr_t address) {
    uintptr_t vdso = hs_auxiliary(AT_SYSINFO_EHDR);
    const struct link_map *found = NULL;
    uint32_t generation = hs_modules_generation();
    for (const struct link_map *map = _r_debug.r_map, *next;
         (next = HS_LOAD(map->l_next, ACQUIRE));) {
        if (!watch((uintptr_t)next)) return NULL;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (generation != hs_modules_generation()) {
            generation = hs_modules_generation();
            map = _r_debug.r_map;
            found = NULL;
            continue;
        }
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
    __atomic_fetch_add(&list_readers, 1, __ATOMIC_SEQ_CST); // pairs with note_unload
    image->map = search_list(address);
    __atomic_fetch_sub(&list_readers, 1, __ATOMIC_RELEASE);
    return image->map && hs_try_reading(image->map->l_addr) != -EFAULT &&
           (read_header(image->map->l_addr, true, image) || ask_loader(image)) &&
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
    return watch((uintptr_t)image->map);
}

// A link that stays watched only starts a needless generation when its address is freed again.
HS_COLD static bool on_unload(uintptr_t map) {
    __atomic_fetch_add(&hs_modules_unloaded, 1, __ATOMIC_SEQ_CST);
    if (HS_LOAD(list_readers, SEQ_CST)) hs_sleep(TIMEOUT_NS);
    if (HS_LOAD(list_readers, SEQ_CST)) return false;
    if (!hs_lock(&lock, &(uint64_t){TIMEOUT_NS})) return true;
    if (hs_table_put(&watched, map, 0)) free_watch.remove(map);
    hs_unlock(&lock);
    return true;
}

bool hs_modules_on_free(uintptr_t block) {
    return HS_LIKELY(!HS_LOAD(MAY_BE_WATCHED(block), RELAXED)) || !hs_table_get(&watched, block) ||
           on_unload(block);
}

void hs_modules_forget(void) {
    HS_STORE(free_watch.add, NULL, RELEASE);
    __atomic_fetch_add(&hs_modules_unloaded, 1, __ATOMIC_SEQ_CST);
    if (!hs_lock(&lock, &(uint64_t){HS_LONG_TIMEOUT_NS})) return;
    hs_table_clear(&watched);
    hs_unlock(&lock);
}

void hs_modules_recover(void) {
    if (hs_lock_is_mine(&lock)) hs_unlock(&lock);
}

void hs_modules_after_fork(void) {
    list_readers = 0;
    if (!hs_lock_reset(&lock)) return;
    watched = (struct hs_table){.shared = true};
    hs_modules_unloaded++;
}
