// glibc's own malloc and free, past any library that is preloaded. Even their aliases are hooked.
#ifndef HEAPSIEVE_SCRIPTS_WORKLOADS_GLIBC_H
#define HEAPSIEVE_SCRIPTS_WORKLOADS_GLIBC_H

#include <dlfcn.h>
#include <stdlib.h>

static void *(*glibc_malloc)(size_t bytes);
static void (*glibc_free)(void *block);

__attribute__((constructor)) static void find_glibc(void) {
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    glibc_malloc = (void *(*)(size_t))dlsym(libc, "malloc");
    glibc_free = (void (*)(void *))dlsym(libc, "free");
    if (!libc || !glibc_malloc || !glibc_free) abort();
}

#endif
