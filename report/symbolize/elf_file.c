#include "report/symbolize/elf_file.h"

#include "report/base/clock.h"
#include "report/base/text.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static size_t kept_bytes(size_t count) {
    return count < HS_MAX_BUILD_ID_BYTES ? count : HS_MAX_BUILD_ID_BYTES;
}

struct build_id build_id_of(const struct hs_module *module) {
    return (struct build_id){module->build_id, module->build_id_bytes};
}

void format_build_id(struct build_id id, build_id_text text) {
    text[0] = '\0';
    for (size_t i = 0; i < kept_bytes(id.count); i++)
        snprintf(text + 2 * i, 3, "%02x", id.bytes[i]);
}

// libdw also opens a file that has only .debug_frame, or whose units it could not expand.
static void open_dwarf(struct elf_file *file) {
    sections_expand_zstd(file->elf, &file->buffers);
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit;
    if (dwarf_get_units(file->dwarf, NULL, &unit, NULL, NULL, NULL, NULL) == 0) return;
    dwarf_end(file->dwarf);
    file->dwarf = NULL;
}

struct elf_file elf_file_open(int descriptor, bool wants_dwarf) {
    struct elf_file file = {0};
    if (descriptor < 0) return file;
    struct stat status;
    elf_version(EV_CURRENT);
    if (fstat(descriptor, &status) == 0)
        file.elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (file.elf) {
        if (wants_dwarf) open_dwarf(&file);
        file.debugdata = sections_open_debugdata(file.elf, &file.buffers);
        elf_cntl(file.elf, ELF_C_FDREAD);
        char *link = text_format("/proc/self/fd/%d", descriptor);
        file.path = realpath(link, NULL);
        free(link);
        file.bytes = (uint64_t)status.st_size;
        file.mtime_ns = ns_of_time(status.st_mtim);
    }
    close(descriptor);
    return file;
}

bool elf_file_has_build_id(const struct elf_file *file, struct build_id id) {
    const void *bytes;
    ssize_t count = file->elf ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
    return count > 0 && kept_bytes((size_t)count) == kept_bytes(id.count) &&
           memcmp(bytes, id.bytes, kept_bytes(id.count)) == 0;
}

// DWARF 5's .debug_sup is in both files, with the same checksum.
static struct supplement read_debug_sup(const struct elf_file *file, bool is_supplement) {
    struct cursor section = section_bytes(file->elf, ".debug_sup");
    cursor_take(&section, 2); // the version
    if (cursor_number(&section, 1) != is_supplement) return (struct supplement){0};
    const char *name = (const char *)section.at;
    while (cursor_number(&section, 1)) continue;
    struct cursor checksum = cursor_take(&section, cursor_leb128(&section, false));
    return (struct supplement){name, {checksum.at, checksum.left}};
}

struct supplement elf_file_supplement(const struct elf_file *file) {
    const char *name;
    const void *id;
    ssize_t bytes = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &id);
    return bytes > 0 ? (struct supplement){name, {id, (size_t)bytes}} : read_debug_sup(file, false);
}

bool elf_file_is_supplement(const struct elf_file *file, struct build_id id) {
    struct build_id own = read_debug_sup(file, true).id;
    return own.count ? own.count == id.count && memcmp(own.bytes, id.bytes, id.count) == 0
                     : elf_file_has_build_id(file, id);
}

bool elf_file_has_checksum(const struct elf_file *file, uint32_t checksum) {
    size_t bytes;
    const char *contents = file->elf ? elf_rawfile(file->elf, &bytes) : NULL;
    return contents && crc32_z(0, (const Bytef *)contents, bytes) == checksum;
}

bool elf_file_has_symtab(const struct elf_file *file) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB) return true;
    return false;
}

bool elf_file_is_module(const struct elf_file *file, const struct hs_module *module) {
    if (module->build_id_bytes) return elf_file_has_build_id(file, build_id_of(module));
    return file->elf && file->bytes == module->file_bytes &&
           file->mtime_ns == module->file_mtime_ns;
}

void elf_file_close(struct elf_file *file) {
    dwarf_end(file->dwarf);
    elf_end(file->debugdata);
    elf_end(file->elf);
    for (size_t i = 0; i < file->buffers.count; i++) free(file->buffers.items[i]);
    free((void *)file->buffers.items);
    free(file->path);
    *file = (struct elf_file){0};
}
