#include "report/image/modules.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/symbolize/search.h"
#include "sampler/format/attach.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define NEWLINE "\\012"

enum { PAGE_BYTES = 4096, MOST_SEGMENTS = 64, MOST_NOTE_BYTES = 1024 };

struct segments {
    Elf64_Phdr items[MOST_SEGMENTS];
    size_t count;
    uint64_t bias;
    uint64_t end;
};

// A file that is merely mapped has its segments at other places, and no code that can run. Code
// need not be the file's own pages: some programs move theirs to huge pages.
static bool is_in_place(const struct image *image, const Elf64_Phdr *segment, uint64_t address) {
    if (!segment->p_filesz) return true;
    const struct region *region = image_region_at(image, address);
    if (!region || region->is_shared) return false;
    if (segment->p_flags & PF_X) return region->is_executable;
    return !region->path || region->file_offset + (address - region->start) == segment->p_offset;
}

static bool place_segments(const struct image *image, uint64_t start, struct segments *segments) {
    segments->end = 0;
    for (size_t i = 0; i < segments->count; i++) {
        const Elf64_Phdr *segment = &segments->items[i];
        if (segment->p_type != PT_LOAD) continue;
        if (!segments->end) segments->bias = start - (segment->p_vaddr - segment->p_offset);
        uint64_t address = segments->bias + segment->p_vaddr, end = address + segment->p_memsz;
        if (address < start || address < segments->end || end < address ||
            end > UINT64_MAX - PAGE_BYTES || !is_in_place(image, segment, address))
            return false;
        segments->end = end;
    }
    return segments->end > start;
}

// Returns -1 unless the file's first page is the one at `start`.
static int open_mapped_file(const struct image *image, const char *path, uint64_t start,
                            struct stat *status) {
    char *root = image->is_live ? text_format("/proc/%u/root", image->pid) : text_copy("");
    int descriptor = open_regular(root, path, 0, status);
    free(root);
    if (descriptor < 0) return -1;
    uint8_t in_file[PAGE_BYTES], in_memory[PAGE_BYTES];
    ssize_t count = pread(descriptor, in_file, sizeof in_file, 0);
    if (count > 0 && image_read(image, start, in_memory, (size_t)count) == (size_t)count &&
        memcmp(in_file, in_memory, (size_t)count) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

// BOLT and patchelf move the program headers to a later segment, which any region of the file may
// be.
static bool find_mapped_segments(const struct image *image, const struct region *first,
                                 uint64_t offset, struct segments *segments) {
    size_t bytes = segments->count * sizeof(Elf64_Phdr);
    for (const struct region *region = first; region < image->regions.items + image->regions.count;
         region++) {
        if (!region->path || strcmp(region->path, first->path) != 0 ||
            offset - region->file_offset >= region->end - region->start)
            continue;
        if (image_read(image, region->start + (offset - region->file_offset), segments->items,
                       bytes) == bytes &&
            place_segments(image, first->start, segments))
            return true;
    }
    return false;
}

static bool find_segments(const struct image *image, const struct region *first,
                          struct segments *segments) {
    Elf64_Ehdr header;
    if (image_read(image, first->start, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
        header.e_phentsize != sizeof(Elf64_Phdr) || header.e_phnum > MOST_SEGMENTS)
        return false;
    segments->count = header.e_phnum;
    if (find_mapped_segments(image, first, header.e_phoff, segments)) return true;
    // A core holds only the first page of a file.
    struct stat status;
    int descriptor = open_mapped_file(image, first->path, first->start, &status);
    if (descriptor < 0) return false;
    size_t bytes = segments->count * sizeof(Elf64_Phdr);
    bool is_read =
        pread(descriptor, segments->items, bytes, (off_t)header.e_phoff) == (ssize_t)bytes;
    close(descriptor);
    return is_read && place_segments(image, first->start, segments);
}

static void read_build_id(const struct image *image, uint64_t address, const Elf64_Phdr *segment,
                          struct hs_module *record) {
    uint8_t notes[MOST_NOTE_BYTES];
    size_t count = image_read(image, address, notes,
                              segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes);
    size_t padding = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= count;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, id = (name + note.n_namesz + padding) & ~padding;
        if (id + note.n_descsz > count) return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0) {
            record->build_id_bytes =
                note.n_descsz < HS_MAX_BUILD_ID_BYTES ? note.n_descsz : HS_MAX_BUILD_ID_BYTES;
            memcpy(record->build_id, notes + id, record->build_id_bytes);
        }
        at = (id + note.n_descsz + padding) & ~padding;
    }
}

// With no build id, a module is taken to be the file at its path if their first pages agree.
static void identify_by_file(const struct image *image, struct hs_module *record) {
    struct stat status;
    int descriptor = open_mapped_file(image, record->path, record->start, &status);
    if (descriptor < 0) return;
    close(descriptor);
    record->file_bytes = (uint64_t)status.st_size;
    record->file_mtime_ns = ns_of_time(status.st_mtim);
}

// /proc/PID/maps spells a newline, and nothing else, in octal.
static void restore_newlines(char *path) {
    for (char *at = path; (at = strstr(at, NEWLINE));) {
        *at = '\n';
        memmove(at + 1, at + strlen(NEWLINE), strlen(at + strlen(NEWLINE)) + 1);
    }
}

static struct loaded_module describe(const struct image *image, const struct region *region,
                                     const struct segments *segments) {
    bool is_deleted = ends_with(region->path, DELETED);
    size_t path_bytes = strlen(region->path) - (is_deleted ? strlen(DELETED) : 0);
    struct hs_module *record = zeroed(1, sizeof *record + path_bytes + 1);
    memcpy(record->path, region->path, path_bytes);
    if (image->is_live) restore_newlines(record->path);
    record->start = region->start;
    record->end = segments->end;
    record->bias = segments->bias;
    struct loaded_module module = {.record = record};
    module.is_program = image->entry_address >= record->start && image->entry_address < record->end;
    for (size_t i = 0; i < segments->count; i++) {
        const Elf64_Phdr *segment = &segments->items[i];
        uint64_t address = segments->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && segment->p_memsz)
            PUSH(module.writable, (struct address_range){address, address + segment->p_memsz});
        if (segment->p_type == PT_DYNAMIC) module.dynamic_address = address;
        if (segment->p_type == PT_GNU_EH_FRAME) module.eh_frame_hdr_address = address;
        if (segment->p_type == PT_TLS) {
            module.tls_address = address;
            module.tls_bytes = segment->p_memsz;
            module.tls_alignment_bytes = segment->p_align;
        }
        if (segment->p_type == PT_NOTE) read_build_id(image, address, segment, record);
    }
    if (!record->build_id_bytes && !is_deleted) identify_by_file(image, record);
    return module;
}

static void add_redirections(const struct image *image, loaded_modules *modules) {
    const struct loaded_module *library = module_of_library(modules);
    if (!library) return;
    struct address_range table = module_export(image, library, HS_REDIRECTIONS_EXPORT);
    struct hs_redirection row;
    for (uint64_t at = table.start;
         at < table.end && image_read(image, at, &row, sizeof row) == sizeof row;
         at += sizeof row) {
        const struct loaded_module *module = module_at(modules, row.symbol);
        if (!module) break;
        PUSH(modules->items[module - modules->items].redirections, row);
    }
}

loaded_modules modules_find(const struct image *image) {
    loaded_modules modules = {0};
    uint64_t last_end = 0;
    for (size_t i = 0; i < image->regions.count; i++) {
        const struct region *region = &image->regions.items[i];
        if (!region->path || region->file_offset || !region->is_readable || region->is_shared ||
            region->is_absent || region->start < last_end)
            continue;
        if (region->path[0] == '[' && strcmp(region->path, "[vdso]") != 0) continue;
        struct segments segments;
        if (!find_segments(image, region, &segments)) continue;
        PUSH(modules, describe(image, region, &segments));
        last_end = segments.end;
    }
    add_redirections(image, &modules);
    return modules;
}

static int compare_to_module(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct hs_module *record = ((const struct loaded_module *)item)->record;
    return (address >= record->end) - (address < record->start);
}

const struct loaded_module *module_at(const loaded_modules *modules, uint64_t address) {
    return modules->count ? bsearch(&address, modules->items, modules->count,
                                    sizeof *modules->items, compare_to_module)
                          : NULL;
}

// Of several copies, as dlmopen makes, the first to be loaded is the highest.
static const struct loaded_module *module_named(const loaded_modules *modules,
                                                bool (*matches)(const char *name)) {
    for (size_t i = modules->count; i--;)
        if (matches(file_name(modules->items[i].record->path))) return &modules->items[i];
    return NULL;
}

static bool is_libc(const char *name) {
    return starts_with(name, "libc.so.6") || starts_with(name, "libc-2.");
}

static bool is_library(const char *name) {
    return (starts_with(name, "libheapsieve") && strstr(name, ".so")) ||
           strstr(name, HS_ATTACH_LIBRARY);
}

const struct loaded_module *module_of_libc(const loaded_modules *modules) {
    return module_named(modules, is_libc);
}

const struct loaded_module *module_of_library(const loaded_modules *modules) {
    return module_named(modules, is_library);
}

void modules_free(loaded_modules *modules) {
    for (size_t i = 0; i < modules->count; i++) {
        free(modules->items[i].record);
        free(modules->items[i].writable.items);
        free(modules->items[i].redirections.items);
    }
    free(modules->items);
    *modules = (loaded_modules){0};
}
