#include "report/image/threads.h"

#include "report/base/text.h"

#include <stdlib.h>

// The start of struct pthread, as it has been on x86-64 since long before glibc 2.28.
struct descriptor_head {
    uint64_t tcb, dtv, self, rest_of_header[85];
    uint64_t next, previous;
    int32_t tid, unused;
    uint64_t robust_list_and_cleanups[6];
    uint32_t cancel_state;
};
enum { IS_EXITING = 0x10, IS_RELEASED = 0x20 };

// The public parts of struct r_debug_extended and struct link_map.
struct namespace_head {
    uint64_t version, first_map, breakpoint, state, loader_base, next;
};
struct map_head {
    uint64_t bias, name, dynamic_address, next;
};

// These follow one another somewhere in a link_map.
struct map_tls {
    uint64_t address, initial_bytes, bytes, alignment, first_byte, offset_bytes, id;
};

enum {
    WORD_BYTES = 8,
    DTV_ENTRY_BYTES = 16,
    MOST_TOP_BYTES = 64 << 10, // from a descriptor to the end of its block, alignment included
    MOST_LOADER_WORDS = 8192,
    MOST_MAP_WORDS = 192,
    MOST_MAPS = 65536,
    MOST_NAMESPACES = 16,
};

static struct address_range find_block(const struct image *image, uint64_t descriptor,
                                       uint64_t *guard_bytes) {
    uint64_t words[DESCRIPTOR_BYTES / WORD_BYTES];
    size_t count = image_read(image, descriptor, words, sizeof words) / WORD_BYTES;
    // The start, size and guard size come after the values of the keys, which are the program's.
    for (size_t i = count; i >= 3; i--) {
        uint64_t start = words[i - 3], end = start + words[i - 2];
        *guard_bytes = words[i - 1];
        if (start && start < descriptor && end > descriptor && words[i - 2] < start &&
            end - descriptor >= DESCRIPTOR_BYTES && end - descriptor <= MOST_TOP_BYTES &&
            *guard_bytes < descriptor - start && image_region_at(image, start + *guard_bytes))
            return (struct address_range){start, end};
    }
    return (struct address_range){0};
}

struct address_range thread_stack_block(const struct image *image, uint64_t descriptor) {
    uint64_t guard_bytes;
    return find_block(image, descriptor, &guard_bytes);
}

static bool is_running(const struct image *image, uint64_t descriptor) {
    for (size_t i = 0; i < image->threads.count; i++)
        if (image->threads.items[i].thread_pointer == descriptor) return true;
    return false;
}

// A thread that a fork left behind never exited, and what its stack holds may still be in use. So
// may a stack without a guard, which can be the program's own memory.
static void follow_list(const struct image *image, uint64_t link, struct index *seen,
                        ended_threads *ended) {
    struct descriptor_head head;
    for (uint32_t number; image_region_at(image, link) && INDEX_ADD(seen, &number, link);
         link = head.next) {
        uint64_t descriptor = link - offsetof(struct descriptor_head, next), guard_bytes;
        if (descriptor % 64 || image_read(image, descriptor, &head, sizeof head) != sizeof head ||
            head.tcb != descriptor || head.self != descriptor)
            return;
        if (head.tid > 0 || !(head.cancel_state & IS_EXITING) || is_running(image, descriptor))
            continue;
        struct address_range block = find_block(image, descriptor, &guard_bytes);
        if (block.end && guard_bytes)
            PUSH(*ended,
                 (struct ended_thread){descriptor, block, !(head.cancel_state & IS_RELEASED)});
    }
}

static bool is_loader(const struct loaded_module *module) {
    const char *name = file_name(module->record->path);
    return starts_with(name, "ld-linux") || starts_with(name, "ld-2.");
}

// The heads of the lists have no symbols. They moved from libpthread to the loader in 2.34.
ended_threads threads_find_ended(const struct image *image, const loaded_modules *modules) {
    ended_threads ended = {0};
    struct index seen = {0};
    uint64_t *words = zeroed(MOST_LOADER_WORDS, WORD_BYTES);
    for (size_t i = 0; i < modules->count; i++) {
        const struct loaded_module *module = &modules->items[i];
        if (!is_loader(module) && !starts_with(file_name(module->record->path), "libpthread"))
            continue;
        for (size_t j = 0; j < module->writable.count; j++) {
            struct address_range data = module->writable.items[j];
            size_t count = (data.end - data.start) / WORD_BYTES;
            if (count > MOST_LOADER_WORDS) count = MOST_LOADER_WORDS;
            count = image_read(image, data.start & ~UINT64_C(7), words, count * WORD_BYTES) /
                    WORD_BYTES;
            for (size_t k = 0; k < count; k++) follow_list(image, words[k], &seen, &ended);
        }
    }
    free(words);
    index_free(&seen);
    return ended;
}

static void add_map(const struct image *image, const struct loaded_module *module, uint64_t map,
                    tls_modules *found) {
    uint64_t words[MOST_MAP_WORDS];
    size_t count = image_read(image, map, words, sizeof words) / WORD_BYTES;
    for (size_t i = 0; i + sizeof(struct map_tls) / WORD_BYTES <= count; i++) {
        const struct map_tls *tls = (const struct map_tls *)&words[i];
        if (tls->address != module->tls_address || tls->bytes != module->tls_bytes ||
            tls->alignment != module->tls_alignment_bytes)
            continue;
        bool is_static = (int64_t)tls->offset_bytes > 0;
        PUSH(*found, (struct tls_module){module, is_static ? tls->offset_bytes : 0, tls->id});
        return;
    }
}

static void add_namespaces(const struct image *image, const loaded_modules *modules,
                           uint64_t address, tls_modules *found) {
    struct namespace_head space;
    size_t map_count = 0;
    for (size_t i = 0; i < MOST_NAMESPACES && address; i++) {
        if (image_read(image, address, &space, sizeof space) != sizeof space) return;
        struct map_head head;
        for (uint64_t map = space.first_map; map && map_count++ < MOST_MAPS; map = head.next) {
            if (image_read(image, map, &head, sizeof head) != sizeof head) break;
            const struct loaded_module *module = module_at(modules, head.dynamic_address);
            if (module && module->tls_bytes && found->count < modules->count)
                add_map(image, module, map, found);
        }
        address = (uint32_t)space.version >= 2 ? space.next : 0;
    }
}

tls_modules tls_find_modules(const struct image *image, const loaded_modules *modules) {
    tls_modules found = {0};
    for (size_t i = 0; i < modules->count && !found.count; i++)
        if (is_loader(&modules->items[i]))
            add_namespaces(image, modules,
                           module_export(image, &modules->items[i], "_r_debug").start, &found);
    // Whatever the loader, or with none, the ABI puts the program's own just below the pointer.
    for (size_t i = 0; i < modules->count && !found.count; i++) {
        const struct loaded_module *module = &modules->items[i];
        if (!module->is_program || !module->tls_bytes || !module->tls_alignment_bytes) continue;
        uint64_t padding = -(module->tls_address + module->tls_bytes) % module->tls_alignment_bytes;
        PUSH(found, (struct tls_module){module, module->tls_bytes + padding, 1});
    }
    return found;
}

uint64_t tls_address_in(const struct image *image, const struct tls_module *tls,
                        uint64_t descriptor) {
    if (tls->offset_bytes)
        return descriptor > tls->offset_bytes ? descriptor - tls->offset_bytes : 0;
    uint64_t dtv, length, address;
    bool is_listed = image_read_word(image, descriptor + DESCRIPTOR_DTV_OFFSET, &dtv) &&
                     image_read_word(image, dtv - DTV_ENTRY_BYTES, &length) && tls->id &&
                     tls->id <= length &&
                     image_read_word(image, dtv + tls->id * DTV_ENTRY_BYTES, &address);
    return is_listed && address != UINT64_MAX ? address : 0;
}
