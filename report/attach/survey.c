#include "report/attach/survey.h"

#include "report/attach/payload.h"
#include "report/base/text.h"
#include "report/trace/permission.h"
#include "report/trace/task.h"
#include "sampler/format/attach.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#ifdef __x86_64__

enum { MOST_LOADER_BYTES = 16 << 10, MOST_NAMESPACES = 16 };

// Each list of patterns ends in NULL.
static const char *const glibc_files[] = {"libc.so*", "libc-2.*", "libpthread[.-]*", "libdl[.-]*",
                                          NULL};
static const char *const forking[] = {"fork", "_Fork", NULL};
static const char *const waiting[] = {"pthread_cond_*wait", NULL};
static const char *const locking[] = {"exit",
                                      "quick_exit",
                                      "abort",
                                      "__cxa_finalize",
                                      "__cxa_atexit",
                                      "__register_atfork",
                                      "pthread_create",
                                      "pthread_exit",
                                      "set*[ug]id",
                                      "setgroups",
                                      "dl*",
                                      "__lll_lock_wait_private",
                                      NULL};
static const char *const allocating[] = {"*alloc",    "*allocx",    "free", "*memalign",
                                         "_Zn[wa]m*", "_Zd[la]Pv*", NULL};

static bool matches(const char *name, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, name, 0)) patterns++;
    return *patterns;
}

static struct address_range range_of(const struct loaded_module *module) {
    return (struct address_range){module->record->start, module->record->end};
}

static void add_glibc_function(const struct exported_symbol *symbol, void *data) {
    struct survey *survey = data;
    struct glibc_entries *entries = &survey->entries;
    const struct {
        const char *name;
        uint64_t *address;
    } wanted[] = {{"dlopen", &entries->dlopen},
                  {"dlsym", &entries->dlsym},
                  {"dlerror", &entries->dlerror},
                  {"__errno_location", &entries->errno_location},
                  {"pthread_mutex_trylock", &entries->trylock},
                  {"pthread_mutex_unlock", &entries->unlock}};
    const char *name = symbol->name;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!strcmp(name, wanted[i].name)) *wanted[i].address = symbol->range.start;
    if (!strcmp(name, "__libc_start_main")) survey->start_main = symbol->range;
    if (matches(name, locking)) PUSH(survey->locking, symbol->range);
    if (matches(name, forking)) PUSH(survey->forking, symbol->range);
    if (matches(name, waiting)) PUSH(survey->waiting, symbol->range);
}

static void add_program_malloc(const struct exported_symbol *symbol, void *data) {
    struct survey *survey = data;
    if (symbol->is_function && matches(symbol->name, allocating))
        PUSH(survey->program_malloc, symbol->range);
}

static bool is_recursive_mutex(const uint64_t *words) {
    pthread_mutex_t mutex;
    memcpy(&mutex, words, sizeof mutex);
    return mutex.__data.__kind == PTHREAD_MUTEX_RECURSIVE && !mutex.__data.__spins &&
           !mutex.__data.__list.__prev && !mutex.__data.__list.__next;
}

// In the loader's state, the count of namespaces is followed by two or three recursive mutexes.
static void find_loader_locks(struct survey *survey, struct address_range state) {
    enum { MUTEX_WORDS = sizeof(pthread_mutex_t) / sizeof(uint64_t) };
    uint64_t words[MOST_LOADER_BYTES / sizeof(uint64_t)];
    size_t count =
        image_read(&survey->image, state.start, words, MIN(sizeof words, state.end - state.start)) /
        sizeof *words;
    for (size_t i = 1; i + (size_t)MOST_LOADER_LOCKS * MUTEX_WORDS <= count; i++) {
        if (words[i - 1] - 1 >= MOST_NAMESPACES || !is_recursive_mutex(words + i) ||
            !is_recursive_mutex(words + i + MUTEX_WORDS))
            continue;
        for (size_t n = 0; n < MOST_LOADER_LOCKS && is_recursive_mutex(words + i);
             n++, i += MUTEX_WORDS)
            survey->entries.loader_locks[n] = state.start + i * sizeof *words;
        return;
    }
}

// The names of its versions are among the strings of its first segment.
static unsigned version_of(const struct image *image, const struct loaded_module *libc) {
    enum { MOST_BYTES = 256 << 10 };
    char *text = zeroed(MOST_BYTES + 1, 1);
    size_t count = image_read(image, libc->record->start, text, MOST_BYTES);
    unsigned newest = 0;
    for (const char *at = text; at < text + count; at += strlen(at) + 1)
        newest = MAX(newest, glibc_minor_of(at));
    free(text);
    return newest;
}

static void add_module(struct survey *survey, const struct loaded_module *module) {
    const struct image *image = &survey->image;
    const char *name = file_name(module->record->path);
    if (matches(name, glibc_files)) {
        PUSH(survey->glibc, range_of(module));
        module_visit_exports(image, module, add_glibc_function, survey);
    } else if (starts_with(name, "ld-")) {
        survey->loader = range_of(module);
        find_loader_locks(survey, module_export(image, module, "_rtld_global"));
    } else if (module->is_program && module_export(image, module, "malloc").end) {
        survey->allocating_program = range_of(module);
        module_visit_exports(image, module, add_program_malloc, survey);
    }
    survey->has_library |= !strcmp(name, HS_ATTACH_LIBRARY);
}

static char *without_glibc(const struct survey *survey) {
    const loaded_modules *modules = &survey->map.modules;
    const char *kind = "is linked statically, or has not yet loaded glibc";
    for (size_t i = 0; i < modules->count; i++) {
        const char *name = file_name(modules->items[i].record->path);
        if (strstr(name, "musl") || !strcmp(name, "libc.so")) kind = "uses musl, and not glibc";
    }
    return text_format("process %u %s, so it cannot load the library", survey->image.pid, kind);
}

// Before 2.34 dlopen is in libdl, and libc has a private twin that leaves dlerror alone.
static void add_private_entries(struct survey *survey, const struct loaded_module *libc) {
    const struct image *image = &survey->image;
    struct glibc_entries *entries = &survey->entries;
    uint64_t twin = module_export(image, libc, "__libc_dlopen_mode").start;
    if (twin) {
        entries->dlopen = twin;
        entries->dlsym = module_export(image, libc, "__libc_dlsym").start;
        entries->dlerror = 0;
    }
    struct address_range message = module_tls_export(image, libc, "__libc_dlerror_result"),
                         number = module_tls_export(image, libc, "errno");
    if (message.end && number.end)
        entries->dlerror_from_errno = (int64_t)(message.start - number.start);
}

char *survey_open(struct survey *survey, uint32_t pid) {
    *survey = (struct survey){.image.pid = pid};
    uint32_t tid = living_task_of(pid);
    if (!tid) return text_format("process %u ended", pid);
    errno = 0;
    if (!live_open(&survey->live, tid, &survey->image)) return trace_refusal(pid, tid, errno);
    code_map_open(&survey->map, &survey->image);
    const loaded_modules *modules = &survey->map.modules;
    const struct loaded_module *libc = module_of_libc(modules);
    if (!libc) return without_glibc(survey);
    for (size_t i = 0; i < modules->count; i++) add_module(survey, &modules->items[i]);
    add_private_entries(survey, libc);
    survey->glibc_minor = version_of(&survey->image, libc);
    survey->trampolines = trampolines_find(&survey->image);
    const struct glibc_entries *entries = &survey->entries;
    if (entries->dlopen && entries->dlsym && entries->errno_location && entries->loader_locks[0] &&
        survey->trampolines.system_call && survey->trampolines.sigreturn)
        return NULL;
    return text_format("process %u has a glibc whose loader heapsieve does not know", pid);
}

void survey_close(struct survey *survey) {
    code_map_close(&survey->map);
    live_close(&survey->live);
    image_free(&survey->image);
    free(survey->glibc.items);
    free(survey->locking.items);
    free(survey->forking.items);
    free(survey->waiting.items);
    free(survey->program_malloc.items);
    *survey = (struct survey){0};
}

#endif
