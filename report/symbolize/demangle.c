#include "report/symbolize/demangle.h"

#include "report/base/memory.h"
#include "report/base/text.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares its own
#include <libiberty/demangle.h>

// glibc calls its own functions through aliases with this prefix.
#define GLIBC_ALIAS "__GI_"

enum {
    STYLE = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP,
    MOST_NAME_BYTES = 1 << 20, // back-references can make a name grow exponentially
    LEAST_STACK_BYTES = 4 << 20,
    STACK_BYTES_PER_BYTE = 1024,
};

struct demangling {
    const char *symbol;
    VECTOR(char) name;
    bool is_whole;
    jmp_buf too_long;
};

static void add_text(const char *text, size_t bytes, void *data) {
    struct demangling *job = data;
    if (job->name.count + bytes > MOST_NAME_BYTES) longjmp(job->too_long, 1);
    for (size_t i = 0; i < bytes; i++) PUSH(job->name, text[i]);
}

static void *run_demangler(void *data) {
    struct demangling *job = data;
    if (setjmp(job->too_long)) return NULL;
    job->is_whole =
        cplus_demangle_v3_callback(job->symbol, STYLE | DMGL_NO_RECURSE_LIMIT, add_text, job);
    return NULL;
}

// The demangler's stack grows with the symbol, which is why it refuses a long one by default.
static char *demangle_cpp(const char *symbol) {
    struct demangling job = {.symbol = symbol};
    size_t bytes = strlen(symbol);
    if (bytes <= DEMANGLE_RECURSION_LIMIT / 2) {
        run_demangler(&job);
    } else if (bytes <= MOST_NAME_BYTES) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, LEAST_STACK_BYTES + bytes * STACK_BYTES_PER_BYTE);
        if (pthread_create(&thread, &attributes, run_demangler, &job) == 0)
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
    PUSH(job.name, '\0');
    if (job.is_whole) return job.name.items;
    free(job.name.items);
    return NULL;
}

char *function_name(const char *symbol) {
    static const char *const suffixes[] = {"@",      ".cold",       ".part.",
                                           ".isra.", ".constprop.", ".lto_priv.",
                                           ".llvm.", ".localalias", ".__uniq."};
    char *name = text_copy(symbol + (starts_with(symbol, GLIBC_ALIAS) ? strlen(GLIBC_ALIAS) : 0));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        // Rust's older scheme writes "::" as "..".
        if (suffix && suffix != name && suffix[-1] != '.') *suffix = '\0';
    }
    char *demangled = rust_demangle(name, STYLE);
    if (!demangled) demangled = demangle_cpp(name);
    if (!demangled) return name;
    free(name);
    return demangled;
}

char *name_with_return_type(const char *symbol) {
    return cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI);
}
