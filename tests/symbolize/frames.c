// usage: frames FILE <ADDRESSES. Prints each address's frames, innermost first, as "SYMBOL\tFILE\t
// LINE", and then an empty line. Why lines are lacking goes to the standard error.
#include "report/symbolize/symbolizer.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct hs_module *module_of(const char *path) {
    struct elf_file file = elf_file_open(open(path, O_RDONLY), false);
    if (!file.elf) exit(2);
    struct hs_module *module = zeroed(1, sizeof *module + strlen(file.path) + 1);
    memcpy(module->path, file.path, strlen(file.path));
    module->file_bytes = file.bytes;
    module->file_mtime_ns = file.mtime_ns;
    const void *id;
    ssize_t bytes = dwelf_elf_gnu_build_id(file.elf, &id);
    if (bytes > 0 && bytes <= HS_MAX_BUILD_ID_BYTES) {
        module->build_id_bytes = (uint32_t)bytes;
        memcpy(module->build_id, id, (size_t)bytes);
    }
    elf_file_close(&file);
    return module;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    struct hs_module *module = module_of(argv[1]);
    struct symbolizer symbolizer;
    symbolizer_open(&symbolizer, module, &(struct search){0});
    source_lines lines = {0};
    for (char address[32]; fgets(address, sizeof address, stdin); puts("")) {
        symbolizer_find(&symbolizer, strtoull(address, NULL, 16), &lines);
        for (size_t i = 0; i < lines.count; i++) {
            const struct source_line *line = &lines.items[i];
            printf("%s\t%s\t%u\n", line->symbol ?: "", line->file ?: "", line->line);
        }
    }
    if (symbolizer.lines_problem) fprintf(stderr, "%s\n", symbolizer.lines_problem);
    symbolizer_close(&symbolizer);
    free(lines.items);
    free(module);
}
