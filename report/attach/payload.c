#include "report/attach/payload.h"

#include "report/base/memory.h"
#include "report/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define VERSION_PREFIX "GLIBC_2."

unsigned glibc_minor_of(const char *version) {
    if (!version || !starts_with(version, VERSION_PREFIX)) return 0;
    return (unsigned)strtoul(version + strlen(VERSION_PREFIX), NULL, 10);
}

static unsigned newest_version_in(Elf *elf, Elf_Scn *section, const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    unsigned newest = 0;
    GElf_Verneed file;
    GElf_Vernaux version;
    for (int at = 0; gelf_getverneed(data, at, &file); at += (int)file.vn_next) {
        for (int next = at + (int)file.vn_aux; gelf_getvernaux(data, next, &version);
             next += (int)version.vna_next) {
            unsigned minor = glibc_minor_of(elf_strptr(elf, header->sh_link, version.vna_name));
            newest = MAX(newest, minor);
            if (!version.vna_next) break;
        }
        if (!file.vn_next) break;
    }
    return newest;
}

static bool take(Elf *elf, struct payload *payload) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            payload->count = MAX(payload->count, segment.p_offset + segment.p_filesz);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_verneed)
            payload->glibc_minor = newest_version_in(elf, section, &header);
    size_t file_bytes = 0;
    const char *file = elf_rawfile(elf, &file_bytes);
    if (!file || !payload->count || payload->count > file_bytes) return false;
    payload->bytes = memcpy(zeroed(payload->count, 1), file, payload->count);
    return true;
}

char *payload_read(const char *path, struct payload *payload) {
    *payload = (struct payload){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return text_format("cannot read %s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool is_whole = elf && take(elf, payload);
    elf_end(elf);
    close(descriptor);
    return is_whole ? NULL : text_format("%s is not a whole shared library", path);
}
