#include "report/model/python.h"

#include "report/base/text.h"

#include <fnmatch.h>
#include <string.h>

// What follows the last "site-packages/" or Debian's "dist-packages/", or NULL.
static const char *in_site_packages(const char *path) {
    const char *found = NULL;
    for (const char *at = path; (at = strchr(at, '/')); at++)
        if (starts_with(at, "/site-packages/") || starts_with(at, "/dist-packages/"))
            found = at + strlen("/site-packages/");
    return found;
}

// What follows a directory such as "lib/python3.13t/", or NULL.
static const char *in_standard_library(const char *path) {
    const char *at = strstr(path, "/lib/python3.");
    if (!at) at = strstr(path, "/lib64/python3.");
    if (!at) return NULL;
    at = strchr(at, '.');
    at += strspn(at, ".0123456789t");
    return *at == '/' ? at + 1 : NULL;
}

enum python_home python_home_of(const char *path) {
    if (in_site_packages(path)) return HOME_SITE_PACKAGES;
    return in_standard_library(path) || starts_with(path, "<frozen ") ? HOME_STANDARD_LIBRARY
                                                                      : HOME_ELSEWHERE;
}

size_t python_package_bytes(const char *path) {
    const char *package = in_site_packages(path);
    if (!package) package = in_standard_library(path);
    return package ? (size_t)(package - path) + strcspn(package, "/") : strlen(path);
}

bool is_interpreter_file(const char *path) {
    static const char *const names[] = {"python", "python3", "python3.[0-9]*", "libpython3*"};
    if (!path) return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fnmatch(names[i], file_name(path), 0) == 0) return true;
    return strstr(path, "/lib-dynload/") && !strstr(path, "/lib-dynload/../");
}

static bool is_interpreter_source(const char *file) {
    static const char *const directories[] = {"/Objects/", "/Python/", "/Modules/", "/Parser/"};
    for (size_t i = 0; file && i < COUNT_OF(directories); i++)
        if (strstr(file, directories[i])) return true;
    return false;
}

bool is_interpreter_frame(const struct model *model, uint32_t index) {
    const struct frame *frame = &model->frames.items[index];
    const struct module *module = &model->modules.items[frame->module];
    if (module->is_interpreter || !module->runs_python) return module->is_interpreter;
    while (frame->inlined_into != NONE) frame = &model->frames.items[frame->inlined_into];
    return !frame->function || starts_with(frame->function, "Py") ||
           starts_with(frame->function, "_Py") || is_interpreter_source(frame->file);
}

char *python_label(const struct frame *frame) {
    if (strcmp(frame->function, "<module>") != 0 || !frame->file) return text_copy(frame->function);
    const char *name = file_name(frame->file);
    if (starts_with(name, "__") && name > frame->file)
        for (name--; name > frame->file && name[-1] != '/';) name--;
    return text_format("%s@%s", frame->function, name);
}

bool has_python_frames(const struct model *model) {
    for (size_t i = 0; i < model->frames.count; i++)
        if (model->frames.items[i].is_python) return true;
    return false;
}

struct node node_new(const struct model *model, uint32_t caller, uint32_t frame) {
    bool is_called_by_python = caller != NONE && model->nodes.items[caller].has_python;
    return (struct node){.caller = caller,
                         .frame = frame,
                         .has_python = is_called_by_python || model->frames.items[frame].is_python,
                         .is_interpreter = is_interpreter_frame(model, frame)};
}
