#include "report/symbolize/demangle.h"

#include "report/base/memory.h"
#include "report/base/text.h"

#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares its own
#include <libiberty/demangle.h>

// glibc calls its own functions through aliases with this prefix.
#define GLIBC_ALIAS "__GI_"

char *function_name(const char *symbol) {
    static const char *const suffixes[] = {"@",           ".cold",      ".part.", ".isra.",
                                           ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
    char *name = text_copy(symbol + (starts_with(symbol, GLIBC_ALIAS) ? strlen(GLIBC_ALIAS) : 0));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        // Rust's older scheme writes "::" as "..".
        if (suffix && suffix != name && suffix[-1] != '.') *suffix = '\0';
    }
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    if (!demangled) return name;
    free(name);
    return demangled;
}
