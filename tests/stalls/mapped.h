// Lets a host find the mappings of its own profile, without allocating.
#ifndef HEAPSIEVE_TESTS_STALLS_MAPPED_H
#define HEAPSIEVE_TESTS_STALLS_MAPPED_H

#include "sampler/format/layout.h"
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <unistd.h>

// All zero without a live profile. The header has a mapping of its own, which is the smallest.
struct mapped_profile {
    const volatile struct hs_header *header;
    char *records;
    size_t records_bytes;
};

static inline struct mapped_profile find_profile(void) {
    static char text[1 << 18];
    size_t length = 0, header_bytes = SIZE_MAX;
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    REQUIRE(maps >= 0);
    for (ssize_t got; (got = read(maps, text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)got;
    close(maps);
    text[length] = '\0';

    struct mapped_profile found = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (!strstr(line, " rw-s ")) continue;
        uintptr_t start = strtoul(line, &line, 16), bytes = strtoul(line + 1, NULL, 16) - start;
        if (bytes < header_bytes) {
            found.header = (struct hs_header *)start;
            header_bytes = bytes;
        }
        if (bytes > found.records_bytes) {
            found.records = (char *)start;
            found.records_bytes = bytes;
        }
    }
    return found;
}

#endif
