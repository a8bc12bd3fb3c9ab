#include "report/image/core.h"

#include "report/base/text.h"
#include "report/image/core_memory.h"
#include "report/image/core_notes.h"
#include "report/image/modules.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DAMAGED "is a damaged core file: "

enum { MOST_SEGMENTS = 1 << 22, MOST_NOTE_BYTES = 1 << 30, PAGE_BYTES = 4096 };

struct core_reader {
    struct image *image;
    struct core_memory *memory;
    uint64_t core_bytes;
    uint64_t note_bytes;
    struct core_notes notes;
};

static const char *unpacker_of(const Elf64_Ehdr *header) {
    static const char *const formats[][2] = {{"\x28\xb5\x2f\xfd", "zstd"},
                                             {"\x04\x22\x4d\x18", "lz4"},
                                             {"\xfd\x37\x7a\x58", "xz"},
                                             {"\x1f\x8b", "gzip"},
                                             {"BZh", "bzip2"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (memcmp(header->e_ident, formats[i][0], strlen(formats[i][0])) == 0)
            return formats[i][1];
    return NULL;
}

static bool is_core_header(const Elf64_Ehdr *header) {
    uint16_t type = header->e_ident[EI_DATA] == ELFDATA2MSB ? ET_CORE << 8 : ET_CORE;
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_type == type;
}

bool is_core_file(const char *path) {
    struct stat status;
    int descriptor = open_regular("", path, 0, &status);
    if (descriptor < 0) return false;
    Elf64_Ehdr header = {0};
    bool has_bytes = pread(descriptor, &header, sizeof header, 0) > 0;
    close(descriptor);
    return has_bytes &&
           (is_core_header(&header) || (unpacker_of(&header) && strstr(file_name(path), "core")));
}

static char *refuse_header(const Elf64_Ehdr *header, const char *path) {
    const char *unpacker = unpacker_of(header);
    if (unpacker) {
        char *quoted = text_quoted(path);
        char *error = text_format("is compressed. Unpack it first: %s -dc <%s >unpacked.core",
                                  unpacker, quoted);
        free(quoted);
        return error;
    }
    if (!is_core_header(header)) return text_copy("is not a core file");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
        return text_copy("is not the core of an x86-64 process, and no other can be scanned");
#ifdef __x86_64__
    return NULL;
#else
    return text_copy("can be scanned only on an x86-64 machine");
#endif
}

static char *refuse_if_cut(const struct core_reader *reader, uint64_t offset, uint64_t bytes) {
    if (!bytes || (offset <= reader->core_bytes && bytes <= reader->core_bytes - offset))
        return NULL;
    return text_format("is cut short at %" PRIu64 " bytes. Dump it again with room on the disk and "
                       "`ulimit -c unlimited`",
                       reader->core_bytes);
}

// The caller frees the bytes whatever the result.
static char *read_part(const struct core_reader *reader, uint64_t offset, size_t count,
                       void **bytes) {
    char *error = refuse_if_cut(reader, offset, count);
    *bytes = zeroed(error ? 1 : count + 1, 1);
    if (!error && count &&
        pread(reader->memory->descriptor, *bytes, count, (off_t)offset) != (ssize_t)count)
        error = text_format("cannot be read: %s", strerror(errno));
    return error;
}

static char *read_notes(struct core_reader *reader, const Elf64_Phdr *segment) {
    if (segment->p_filesz > MOST_NOTE_BYTES) return text_copy(DAMAGED "its notes are too large");
    void *bytes;
    char *error = read_part(reader, segment->p_offset, segment->p_filesz, &bytes);
    reader->note_bytes += segment->p_filesz;
    if (!error && (reader->note_bytes > reader->core_bytes ||
                   !core_notes_read(bytes, segment->p_filesz, reader->image, &reader->notes)))
        error = text_copy(DAMAGED "its notes make no sense");
    free(bytes);
    return error;
}

static char *read_segment(struct core_reader *reader, const Elf64_Phdr *segment) {
    if (segment->p_type == PT_NOTE) return read_notes(reader, segment);
    if (segment->p_type != PT_LOAD || !segment->p_memsz) return NULL;
    struct region region = {.start = segment->p_vaddr,
                            .end = segment->p_vaddr + segment->p_memsz,
                            .is_readable = segment->p_flags & (PF_R | PF_W),
                            .is_writable = segment->p_flags & PF_W,
                            .is_executable = segment->p_flags & PF_X};
    if (region.end < region.start || segment->p_filesz > segment->p_memsz ||
        (region.start | region.end) % PAGE_BYTES)
        return text_copy(DAMAGED "a segment has impossible bounds");
    PUSH(reader->memory->segments, (struct core_segment){.region = region,
                                                         .core_offset = segment->p_offset,
                                                         .dumped_bytes = segment->p_filesz});
    return refuse_if_cut(reader, segment->p_offset, segment->p_filesz);
}

static char *read_segments(struct core_reader *reader, const Elf64_Ehdr *header) {
    size_t count = header->e_phnum;
    void *bytes;
    if (count == PN_XNUM) {
        char *error = read_part(reader, header->e_shoff, sizeof(Elf64_Shdr), &bytes);
        if (!error) count = ((const Elf64_Shdr *)bytes)->sh_info;
        free(bytes);
        if (error) return error;
    }
    if (header->e_phentsize != sizeof(Elf64_Phdr) || count > MOST_SEGMENTS)
        return text_copy(DAMAGED "its header makes no sense");
    char *error = read_part(reader, header->e_phoff, count * sizeof(Elf64_Phdr), &bytes);
    for (size_t i = 0; i < count && !error; i++)
        error = read_segment(reader, (const Elf64_Phdr *)bytes + i);
    free(bytes);
    return error;
}

static int by_address(const void *left, const void *right) {
    return COMPARE(((const struct core_segment *)left)->region.start,
                   ((const struct core_segment *)right)->region.start);
}

static struct region *region_at(const struct core_memory *memory, uint64_t address) {
    size_t i = core_segment_from(memory, address);
    return i < memory->segments.count && memory->segments.items[i].region.start <= address
               ? &memory->segments.items[i].region
               : NULL;
}

// gdb writes no segment for a file's pages that it leaves out, so their protection is a guess.
static void name_regions(const struct core_reader *reader) {
    struct core_memory *memory = reader->memory;
    SORT(memory->segments, by_address);
    const struct core_notes *notes = &reader->notes;
    for (size_t i = 0; i < notes->files.count; i++) {
        struct region *file = &notes->files.items[i], *region = region_at(memory, file->start);
        file->is_readable = file->is_executable = !region;
        if (!region) continue;
        region->path = file->path;
        region->file_offset = file->file_offset;
    }
    struct region *vdso = region_at(memory, notes->vdso_address),
                  *stack = region_at(memory, notes->stack_address);
    if (vdso) vdso->path = "[vdso]";
    if (stack) stack->path = "[stack]";
    for (size_t i = 0; i < notes->files.count; i++)
        if (notes->files.items[i].is_readable)
            PUSH(memory->segments, (struct core_segment){.region = notes->files.items[i]});
    SORT(memory->segments, by_address);
}

static char *list_regions(const struct core_reader *reader) {
    name_regions(reader);
    const struct core_memory *memory = reader->memory;
    for (size_t i = 0; i < memory->segments.count; i++) {
        if (i && memory->segments.items[i].region.start < memory->segments.items[i - 1].region.end)
            return text_copy(DAMAGED "its segments overlap");
        PUSH(reader->image->regions, memory->segments.items[i].region);
    }
    return NULL;
}

static void add_notice(struct image *image, char *notice) {
    PUSH(image->notices, intern(&image->strings, notice));
    free(notice);
}

// A debug file has the build id too, but no code, and so other program headers.
static bool has_same_segments(const struct image *image, const struct hs_module *record, Elf *elf) {
    const Elf64_Ehdr *header = elf ? elf64_getehdr(elf) : NULL;
    const Elf64_Phdr *in_file = header ? elf64_getphdr(elf) : NULL;
    if (!in_file) return false;
    // The core lacks program headers that were moved from the first page, but has this one.
    Elf64_Ehdr loaded;
    if (image_read(image, record->start, &loaded, sizeof loaded) == sizeof loaded &&
        memcmp(&loaded, header, sizeof loaded) == 0)
        return true;
    size_t bytes = header->e_phnum * sizeof *in_file;
    void *in_core = zeroed(bytes + 1, 1);
    bool is_same = image_read(image, record->start + header->e_phoff, in_core, bytes) == bytes &&
                   memcmp(in_core, in_file, bytes) == 0;
    free(in_core);
    return is_same;
}

// Returns whether the core and the module's file together have all of it.
static bool attach_file(const struct core_reader *reader, const struct hs_module *record,
                        const struct search *search) {
    struct core_memory *memory = reader->memory;
    struct module_files files;
    module_files_open(&files, record, search, NEED_ANY_FILE);
    PUSH(memory->files, files);
    size_t file_bytes = 0, first = core_segment_from(memory, record->start);
    const char *file = has_same_segments(reader->image, record, files.first.elf)
                           ? elf_rawfile(files.first.elf, &file_bytes)
                           : NULL;
    bool is_whole = true;
    for (size_t i = first;
         i < memory->segments.count && memory->segments.items[i].region.start < record->end; i++) {
        struct core_segment *segment = &memory->segments.items[i];
        const struct region *region = &segment->region;
        segment->is_untouched = !region->path && region->is_writable; // its .bss
        if (region->path != memory->segments.items[first].region.path) continue;
        segment->file = file;
        segment->file_bytes = file_bytes;
        is_whole &=
            file || !region->is_readable || segment->dumped_bytes == region->end - region->start;
    }
    return is_whole;
}

static char *attach_files(const struct core_reader *reader, directory_list directories) {
    loaded_modules modules = modules_find(reader->image);
    size_t lacking = 0;
    const char *first_lacking = NULL;
    for (size_t i = 0; i < modules.count; i++)
        if (!attach_file(reader, modules.items[i].record,
                         &(struct search){.directories = directories}) &&
            !lacking++)
            first_lacking = modules.items[i].record->path;
    if (lacking)
        add_notice(reader->image,
                   text_format(
                       "%s%s missing or not the build that was running, so names, types and stacks "
                       "may be lacking, and stale pointers may hide leaks. Give a directory that "
                       "has the right files with --symbols.",
                       first_lacking, lacking > 1 ? " and other files are" : " is"));
    bool has_program = module_at(&modules, reader->image->entry_address);
    modules_free(&modules);
    return has_program ? NULL
                       : text_copy("does not show where its program was loaded. Dump it again with "
                                   "the usual coredump_filter, 0x33");
}

// The kernel leaves out memory that was never touched just as it does what it was told to.
static void mark_absent_regions(const struct core_reader *reader) {
    for (size_t i = 0; i < reader->image->regions.count; i++) {
        const struct core_segment *segment = &reader->memory->segments.items[i];
        struct region *region = &reader->image->regions.items[i];
        region->is_absent = region->is_readable && !segment->file && !segment->is_untouched &&
                            segment->dumped_bytes < region->end - region->start &&
                            (region->is_writable || (!region->path && !region->is_executable));
    }
}

static char *put_main_thread_first(struct image *image) {
    if (!image->threads.count || !image->command)
        return text_copy(DAMAGED "it describes no process");
    for (size_t i = 1; i < image->threads.count; i++) {
        if (image->threads.items[i].tid != image->pid) continue;
        struct image_thread main_thread = image->threads.items[i];
        image->threads.items[i] = image->threads.items[0];
        image->threads.items[0] = main_thread;
    }
    return NULL;
}

char *core_open(const char *path, directory_list directories, struct image *image) {
    *image = (struct image){0};
    struct stat status;
    errno = 0;
    int descriptor = open_regular("", path, 0, &status);
    if (descriptor < 0)
        return text_format("cannot be read: %s",
                           errno ? strerror(errno) : "it is not a regular file");
    struct core_reader reader = {.image = image, .core_bytes = (uint64_t)status.st_size};
    reader.memory = core_memory_open(descriptor, reader.core_bytes, image);
    Elf64_Ehdr header = {0};
    if (pread(descriptor, &header, sizeof header, 0) < 0)
        return text_format("cannot be read: %s", strerror(errno));
    char *error = refuse_header(&header, path);
    if (!error) error = refuse_if_cut(&reader, 0, sizeof header);
    if (!error) error = read_segments(&reader, &header);
    if (!error) error = put_main_thread_first(image);
    if (!error) error = list_regions(&reader);
    if (!error) error = attach_files(&reader, directories);
    if (!error) mark_absent_regions(&reader);
    if (!error && reader.notes.is_gdbs)
        add_notice(
            image,
            text_copy(
                "gdb leaves out shared files and memory marked MADV_DONTDUMP without a trace. "
                "Blocks that only such memory holds are counted as lost."));
    free(reader.notes.files.items);
    return error;
}
