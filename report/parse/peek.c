#include "report/parse/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool profile_file_peek(const char *path, struct hs_header *header) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    bool whole = TEMP_FAILURE_RETRY(read(descriptor, header, sizeof *header)) == sizeof *header;
    close(descriptor);
    return whole && (memcmp(header->magic, HS_MAGIC, HS_MAGIC_BYTES) == 0 || is_snapshot(header));
}
