// A dlsym that allocates, as glibc's did before 2.34. Its blocks outlive the call.
#include "tests/hosts/host.h"
#include "tests/hosts/versions.h"

#include <dlfcn.h>

static char *first, *second;

void *dlsym(void *scope, const char *name) {
    if (!first) {
        first = calloc(1, 32);
        second = malloc(32);
        REQUIRE(first && second && !first[31]);
        first[0] = 'x';
    }
    free(malloc(16));
    __typeof__(dlsym) *next = (__typeof__(dlsym) *)dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION);
    return next(scope, name); // a tail call, so that RTLD_NEXT counts from our caller
}

__attribute__((destructor)) static void give_back(void) {
    REQUIRE(dlsym(RTLD_DEFAULT, "free"));
    char *moved = realloc(first, 5000);
    REQUIRE(moved && moved[0] == 'x');
    free(moved);
    free(second);
}
