// Where the library's code lies, for hosts that single-step it. Pass find_library to
// dl_iterate_phdr.
#ifndef HEAPSIEVE_TESTS_HOSTS_LIBRARY_CODE_H
#define HEAPSIEVE_TESTS_HOSTS_LIBRARY_CODE_H

#include <link.h>
#include <stdint.h>
#include <string.h>

static uintptr_t library_start, library_bytes;

static int find_library(struct dl_phdr_info *info, size_t bytes, void *unused) {
    (void)bytes, (void)unused;
    for (int i = 0; strstr(info->dlpi_name, "libheapsieve") && i < info->dlpi_phnum; i++) {
        if (!(info->dlpi_phdr[i].p_flags & PF_X)) continue;
        library_start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        library_bytes = info->dlpi_phdr[i].p_memsz;
    }
    return 0;
}

#endif
