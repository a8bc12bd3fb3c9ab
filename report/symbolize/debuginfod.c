#include "report/symbolize/debuginfod.h"

#include "report/base/error.h"

#include <dlfcn.h>
#include <stdlib.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

// One client serves the whole command, so that it can keep its connections.
static struct {
    bool tried;
    void *client;
    int (*find)(void *client, const unsigned char *build_id, int bytes, char **path);
} session;

static void begin_session(void) {
    session.tried = true;
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !*urls) return;
    void *library = dlopen(CLIENT_LIBRARY, RTLD_LAZY);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    if (begin) session.find = dlsym(library, "debuginfod_find_debuginfo");
    if (begin && session.find) session.client = begin();
    if (!session.client)
        complain("DEBUGINFOD_URLS is set, but " CLIENT_LIBRARY " cannot be loaded, so no debug "
                 "file is fetched. Install elfutils' debuginfod client.");
}

int fetch_debug_file(const uint8_t *build_id, size_t bytes) {
    if (!bytes) return -1;
    if (!session.tried) begin_session();
    if (!session.client) return -1;
    char *path = NULL;
    int descriptor = session.find(session.client, build_id, (int)bytes, &path);
    free(path);
    return descriptor < 0 ? -1 : descriptor;
}
