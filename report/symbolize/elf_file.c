#include "report/symbolize/elf_file.h"

#include "report/base/memory.h"
#include "report/base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

void format_build_id(const struct hs_module *module, build_id_text text) {
    text[0] = '\0';
    for (size_t i = 0; i < module->build_id_bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", module->build_id[i]);
}

// The path comes from a profile and may name anything, so only a regular file is opened.
static struct elf_file open_elf(const char *path, struct stat *status) {
    struct elf_file file = {0};
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode)) return file;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return file;
    elf_version(EV_CURRENT);
    file.elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (file.elf) {
        file.dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
        elf_cntl(file.elf, ELF_C_FDREAD);
    }
    close(descriptor);
    return file;
}

void elf_file_close(struct elf_file *file) {
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    *file = (struct elf_file){0};
}

static bool has_build_id(Elf *elf, const struct hs_module *module) {
    const void *id;
    ssize_t bytes = dwelf_elf_gnu_build_id(elf, &id);
    if (bytes > HS_MAX_BUILD_ID_BYTES) bytes = HS_MAX_BUILD_ID_BYTES;
    return bytes == module->build_id_bytes && memcmp(id, module->build_id, (size_t)bytes) == 0;
}

static bool has_size_and_time(const struct stat *status, const struct hs_module *module) {
    uint64_t mtime_ns =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return (uint64_t)status->st_size == module->file_bytes && mtime_ns == module->file_mtime_ns;
}

static bool has_checksum(Elf *elf, uint32_t checksum) {
    size_t bytes;
    const char *contents = elf_rawfile(elf, &bytes);
    return contents && crc32_z(0, (const Bytef *)contents, bytes) == checksum;
}

enum file_state elf_file_open_module(const struct hs_module *module, struct elf_file *file) {
    struct stat status;
    *file = open_elf(module->path, &status);
    if (!file->elf) return FILE_MISSING;
    if (module->build_id_bytes ? has_build_id(file->elf, module)
                               : has_size_and_time(&status, module))
        return FILE_FOUND;
    elf_file_close(file);
    return FILE_CHANGED;
}

// Frees the path. The checksum counts only for a module without a build id.
static struct elf_file try_debug_file(char *path, const struct hs_module *module,
                                      uint32_t checksum) {
    struct stat status;
    struct elf_file file = open_elf(path, &status);
    bool is_module_itself = strcmp(path, module->path) == 0;
    free(path);
    if (!file.elf) return file;
    if (is_module_itself || !(module->build_id_bytes ? has_build_id(file.elf, module)
                                                     : has_checksum(file.elf, checksum)))
        elf_file_close(&file);
    return file;
}

static struct elf_file open_by_link(const struct hs_module *module, Elf *binary) {
    static const struct {
        const char *root, *subdirectory;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    struct elf_file file = {0};
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(binary, &checksum);
    int directory_bytes = (int)(file_name(module->path) - module->path);
    for (size_t i = 0; link && !file.elf && i < COUNT_OF(places); i++)
        file = try_debug_file(text_format("%s%.*s%s%s", places[i].root, directory_bytes,
                                          module->path, places[i].subdirectory, link),
                              module, checksum);
    return file;
}

struct elf_file elf_file_open_debug(const struct hs_module *module, Elf *binary) {
    struct elf_file file = {0};
    build_id_text id;
    format_build_id(module, id);
    if (id[0])
        file = try_debug_file(text_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2),
                              module, 0);
    return file.elf || !binary ? file : open_by_link(module, binary);
}
