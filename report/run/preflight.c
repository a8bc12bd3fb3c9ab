#include "report/run/preflight.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/run/executable.h"
#include "report/run/lookup.h"

#include <stdlib.h>

// A static program is let through because it may be a launcher, and passes LD_PRELOAD on.
static bool explain(const char *subject, const struct executable *executable) {
    if (executable->privilege)
        return complain("%s %s, so the loader would preload nothing into it or its children. "
                        "Profile a plain copy of it, as a user who has the rights that it needs.",
                        subject, executable->privilege);
    if (executable->is_32_bit)
        return complain("%s is a 32-bit program, which cannot load our 64-bit library. Profile a "
                        "64-bit build.",
                        subject);
    if (executable->uses_musl)
        return complain("%s is linked with musl, and our library needs glibc. Profile a build for "
                        "glibc.",
                        subject);
    if (executable->sanitizer)
        return complain("%s runs under a sanitizer, which must have malloc to itself. Profile a "
                        "build without -fsanitize=%s.",
                        subject, executable->sanitizer);
    if (executable->is_static)
        complain("%s is statically linked, so only the dynamic programs that it starts will be "
                 "profiled. To see its own heap, link it without -static or -static-pie.",
                 subject);
    return true;
}

bool preflight(const char *command, const char **library_name) {
    bool is_script;
    char *path = lookup_executable(command, &is_script);
    struct executable executable = path ? executable_examine(path) : (struct executable){0};
    char *subject = path && is_script ? text_format("%s, the interpreter of %s,", path, command)
                                      : text_copy(command);
    bool may_start = explain(subject, &executable);
    *library_name = executable.uses_jemalloc ? "libheapsieve-jemalloc.so" : "libheapsieve.so";
    free(subject);
    free(path);
    return may_start;
}
