#include "report/run/environment.h"

#include "report/base/error.h"
#include "report/base/memory.h"
#include "report/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static void set_variable(const char *name, const char *value) {
    if (setenv(name, value, 1) != 0) allocated(NULL);
}

void environment_set(const char *option_name, const char *value) {
    char *name = text_format(HS_OPTION_PREFIX "%s", option_name);
    set_variable(name, value);
    free(name);
}

bool environment_check(const struct hs_option *option, const char *label, const char *value,
                       struct hs_settings *settings) {
    return hs_option_set(option, value, settings) ||
           complain("%s%s is not %s. Try %s.", label, value, option->expected, option->example);
}

static bool read_variable(const char *entry, struct hs_settings *settings) {
    size_t prefix = strlen(HS_OPTION_PREFIX), bytes = strcspn(entry, "=");
    const struct hs_option *option = hs_option_find(entry + prefix, bytes - prefix);
    if (!option || !entry[bytes])
        return complain("%.*s is not an option. Unset it, or see `heapsieve run --help`.",
                        (int)bytes, entry);
    char *label = text_format("%.*s=", (int)bytes, entry);
    bool good = environment_check(option, label, entry + bytes + 1, settings);
    free(label);
    return good;
}

bool environment_read(struct hs_settings *settings) {
    hs_settings_init(settings);
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, HS_OPTION_PREFIX) && !read_variable(*entry, settings)) return false;
    return true;
}

// `make install` puts links in ../lib/heapsieve, wherever LIBDIR is. They are left unresolved: that
// directory holds nothing else, so it can go on LD_LIBRARY_PATH without changing what else loads.
char *environment_find_library(const char *name) {
    static const char *const places[] = {"", "../lib/heapsieve", "../lib"};
    char *self = realpath("/proc/self/exe", NULL), *library = NULL;
    for (size_t i = 0; self && !library && i < COUNT_OF(places); i++) {
        char *place = text_format("%.*s%s", (int)(file_name(self) - self), self, places[i]);
        char *directory = realpath(place, NULL);
        library = directory ? text_format("%s/%s", directory, name) : NULL;
        if (library && access(library, R_OK) != 0) {
            free(library);
            library = NULL;
        }
        free(directory);
        free(place);
    }
    if (!library)
        complain("cannot find %s beside %s, or in ../lib/heapsieve or ../lib. Use `make install`, "
                 "or copy them together.",
                 name, self ? self : "this command");
    free(self);
    return library;
}

static void prepend(const char *name, const char *item) {
    const char *old = getenv(name);
    char *list = old && *old ? text_format("%s:%s", item, old) : text_copy(item);
    set_variable(name, list);
    free(list);
}

// The loader splits LD_PRELOAD at spaces and colons, but LD_LIBRARY_PATH at colons and semicolons.
static bool preload(char *library) {
    if (!strpbrk(library, " :")) {
        prepend("LD_PRELOAD", library);
        return true;
    }
    if (strpbrk(library, ":;"))
        return complain("the loader cannot preload %s. Move it to a path with no colon or space.",
                        library);
    prepend("LD_PRELOAD", file_name(library));
    library[file_name(library) - library - 1] = '\0';
    prepend("LD_LIBRARY_PATH", library);
    return true;
}

bool environment_preload(const char *library_name) {
    char *library = environment_find_library(library_name);
    bool done = library && preload(library);
    free(library);
    return done;
}

uint64_t environment_new_run(void) {
    uint64_t id;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = (uint64_t)time(NULL) << 22 | (uint64_t)getpid();
    id = id % UINT64_C(999999999999) + 1; // short enough to type
    char *text = text_format("%" PRIu64, id);
    environment_set("RUN_ID", text);
    free(text);
    return id;
}
