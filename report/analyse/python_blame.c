#include "report/analyse/python_blame.h"

#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/model/python.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

// Packages that allocate for their callers, and are nobody's application.
static const char known_libraries[] =
    " numpy pandas scipy pyarrow polars sklearn torch tensorflow jax jaxlib matplotlib PIL cv2"
    " xarray dask h5py lxml yaml msgpack orjson ujson simplejson pydantic pydantic_core attr"
    " sqlalchemy psycopg psycopg2 redis requests urllib3 httpx aiohttp botocore jinja2 django flask"
    " werkzeug starlette fastapi gunicorn uvicorn celery click dateutil pytz ";

// Such as "pandas", for a path in site-packages. A wheel keeps its libraries in "pandas.libs".
static char *package_of(const char *path) {
    char *directory = text_format("%.*s", (int)python_package_bytes(path), path);
    const char *name = file_name(directory);
    char *package = text_format("%.*s", (int)strcspn(name, "."), name);
    free(directory);
    return package;
}

static bool is_in_known_library(const char *path) {
    char *package = package_of(path), *word = text_format(" %s ", package);
    bool found = strstr(known_libraries, word);
    free(word);
    free(package);
    return found;
}

// "<string>" is the program of `python -c`, but also holds the methods that dataclasses and
// namedtuple make.
static enum python_rank rank_without_file(const struct frame *frame) {
    if (starts_with(frame->file, "<stdin") || strstr(frame->file, "python-input-"))
        return RANK_USERS;
    bool is_generated = strstr(frame->function, "__") || !strcmp(frame->function, "<lambda>");
    return !strcmp(frame->file, "<string>") && !is_generated ? RANK_INSTALLED : RANK_STANDARD;
}

// What pip writes to start an application. A user's script in bin/ has functions of its own.
static bool is_launcher(const struct frame *frame) {
    return !strcmp(frame->function, "<module>") && !ends_with(frame->file, ".py") &&
           fnmatch("*/bin/*", frame->file, 0) == 0;
}

static enum python_rank rank_in_python(const struct frame *frame) {
    if (frame->file[0] == '<') return rank_without_file(frame);
    switch (python_home_of(frame->file)) {
    case HOME_STANDARD_LIBRARY: return RANK_STANDARD;
    case HOME_SITE_PACKAGES:
        return is_in_known_library(frame->file) ? RANK_KNOWN_LIBRARY : RANK_INSTALLED;
    default: return is_launcher(frame) ? RANK_STANDARD : RANK_USERS;
    }
}

// The system's libraries, and those that came with the interpreter, as in a conda environment.
static bool is_shared_library(const struct model *model, const char *path) {
    if (starts_with(path, "/lib") || starts_with(path, "/usr/lib")) return true;
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct module *module = &model->modules.items[i];
        if (!module->runs_python || !module->is_interpreter) continue;
        const char *name = file_name(module->path);
        size_t bytes = (size_t)(name - module->path), prefix = bytes - strlen("bin/");
        if (bytes > strlen("bin/") && strncmp(path, module->path, prefix) == 0 &&
            (starts_with(path + prefix, "lib/") || starts_with(path + prefix, "bin/../lib/")))
            return true;
    }
    return false;
}

// An installed extension with lines was probably built here, unless Cython wrote them.
static bool is_users_native(const struct model *model, uint32_t index) {
    const struct frame *frame = &model->frames.items[index];
    const struct module *module = &model->modules.items[frame->module];
    if (!module->path || is_interpreter_frame(model, index)) return false;
    if (module->runs_python) return frame->line;
    switch (python_home_of(module->path)) {
    case HOME_STANDARD_LIBRARY: return false;
    case HOME_SITE_PACKAGES:
        return frame->line && frame->function && !strcasestr(frame->function, "__pyx") &&
               !is_in_known_library(module->path);
    default: return frame->function && !is_shared_library(model, module->path);
    }
}

enum python_rank python_rank_of(const struct model *model, uint32_t frame) {
    if (model->frames.items[frame].is_python) return rank_in_python(&model->frames.items[frame]);
    return is_users_native(model, frame) ? RANK_USERS : RANK_NATIVE_LIBRARY;
}

bool is_python_machinery(const struct frame *frame) {
    if (python_home_of(frame->file) != HOME_STANDARD_LIBRARY)
        return starts_with(frame->file, "<__array_function__");
    return strstr(frame->file, "importlib._bootstrap") || strstr(frame->file, "/importlib/_") ||
           !strcmp(frame->file, "<frozen runpy>") || ends_with(frame->file, "/runpy.py");
}

bool python_frame_matches(const struct frame *frame, const char *pattern) {
    const char *dot = strrchr(frame->function, '.');
    if (dot && fnmatch(pattern, dot + 1, 0) == 0) return true;
    if (strchr(pattern, '/')) return fnmatch(pattern, frame->file, 0) == 0;
    return ends_with(pattern, ".py") && fnmatch(pattern, file_name(frame->file), 0) == 0;
}

static char *describe_callee(const struct model *model, const struct frame *frame) {
    const char *path = model->modules.items[frame->module].path;
    if (!path) return NULL;
    char *owner =
        python_home_of(path) == HOME_SITE_PACKAGES ? package_of(path) : text_copy(file_name(path));
    if (!frame->function) return owner;
    char *name = frame_name(model, frame);
    if (!strchr(name, '@')) text_append(&name, " (%s)", owner);
    free(owner);
    return name;
}

char *python_callee(const struct model *model, uint32_t node, struct walk blamed) {
    if (blamed.frame == NONE || !model->frames.items[blamed.frame].is_python) return NULL;
    const struct frame *callee = NULL;
    for (struct walk walk = walk_from(model, node); walk.node != blamed.node;
         walk_out(model, &walk)) {
        const struct frame *frame = &model->frames.items[walk.frame];
        if (!frame->is_python || !is_python_machinery(frame)) callee = frame;
    }
    return callee ? describe_callee(model, callee) : NULL;
}
