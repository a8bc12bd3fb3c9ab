#include "report/model/jit.h"

#include "report/base/text.h"

#include <string.h>

#define NODE_FLAGS "node with --perf-basic-prof --interpreted-frames-native-stack"
#define JAVA_FLAGS \
    "java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !starts_with(text, *prefixes)) prefixes++;
    return *prefixes;
}

// How to start the runtime that a file is part of, or NULL if it is of none.
static const char *flags_of(const char *path) {
    static const char *const java[] = {"libjvm.so", "libjava.so", "libnio.so", NULL};
    const char *name = file_name(path);
    if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 || starts_with(name, "libnode.so"))
        return NODE_FLAGS;
    return starts_with_any(name, java) ? JAVA_FLAGS : NULL;
}

// An interpreter's frame stands for some function, which may well be the user's.
static bool is_interpreter(const struct frame *frame) {
    return frame->function && (strcmp(frame->function, "Interpreter") == 0 ||
                               strstr(frame->function, "InterpreterEntryTrampoline"));
}

static bool is_users_code(const struct frame *frame) {
    static const char *const packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", NULL};
    if (frame->file) return !starts_with(frame->file, "node:");
    size_t name_bytes = strcspn(frame->function, " (");
    return frame->function[name_bytes] == '(' && memchr(frame->function, '.', name_bytes) &&
           !starts_with_any(frame->function, packages);
}

struct walk past_jit_runtime(const struct model *model, struct walk start) {
    bool is_native = true; // so far
    for (struct walk walk = start; walk.frame != NONE; walk_out(model, &walk)) {
        const struct frame *frame = &model->frames.items[walk.frame];
        const char *path = model->modules.items[frame->module].path;
        if (is_interpreter(frame) || (path && !flags_of(path))) break;
        if (path) continue;
        // V8 calls native code through a stub, of which it runs a copy that its map leaves out.
        if (!frame->function && (!is_native || walk.frame == start.frame)) break;
        if (frame->function && is_users_code(frame)) return walk;
        is_native = false;
    }
    return start;
}

char *describe_unnamed_jit(const struct model *model) {
    const char *flags = NULL;
    bool has_addresses = false;
    for (size_t i = 0; i < model->frames.count; i++) {
        const struct frame *frame = &model->frames.items[i];
        const char *path = model->modules.items[frame->module].path;
        if (!path && frame->function) return NULL;
        has_addresses |= !path;
        if (path && !flags) flags = flags_of(path);
    }
    if (!has_addresses || !flags) return NULL;
    return text_format("JIT code has only addresses, as no perf map names it. Start %s.", flags);
}
