// usage: python_embedding LIBPYTHON BLOCKS
// Loads Python, and twice initializes it, makes known calls of its allocator and finalizes it.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define SITE __attribute__((noinline))
#define LOAD(name) ((name) = dlsym(library, #name))

static void *(*PyObject_Malloc)(size_t), *(*PyMem_Calloc)(size_t, size_t);
static void *(*PyObject_Realloc)(void *, size_t), *(*PyMem_Malloc)(size_t);
static void (*PyObject_Free)(void *), (*PyMem_Free)(void *);
static void (*Py_Initialize)(void), (*Py_Finalize)(void);
static int blocks;

SITE static void small_objects(void) {
    for (int i = 0; i < blocks; i++) PyObject_Free(PyObject_Malloc(100));
}

SITE static void zeroed_buffers(void) {
    for (int i = 0; i < blocks; i++) PyMem_Free(PyMem_Calloc(10, 10));
}

SITE static void largest_pooled(void) {
    for (int i = 0; i < blocks; i++) PyMem_Free(PyMem_Malloc(512));
}

SITE static void smallest_unpooled(void) {
    for (int i = 0; i < blocks; i++) PyMem_Free(PyMem_Malloc(513));
}

static void resize(size_t old_bytes, size_t bytes) {
    for (int i = 0; i < blocks; i++)
        PyObject_Free(PyObject_Realloc(PyObject_Realloc(NULL, old_bytes), bytes));
}

#define RESIZING(name, old_bytes, bytes) \
    SITE static void name(void) {        \
        resize(old_bytes, bytes);        \
        __asm__ volatile("");            \
    }

RESIZING(in_place, 100, 104)
RESIZING(between_pools, 100, 300)
RESIZING(out_of_the_pools, 400, 600)
RESIZING(below_the_boundary, 600, 400)

SITE static void kept(void) {
    for (int i = 0; i < 100; i++) PyMem_Malloc(64);
}

int main(int count, char **arguments) {
    void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library || !LOAD(PyObject_Malloc) || !LOAD(PyMem_Calloc) || !LOAD(PyObject_Realloc) ||
        !LOAD(PyMem_Malloc) || !LOAD(PyObject_Free) || !LOAD(PyMem_Free) || !LOAD(Py_Initialize) ||
        !LOAD(Py_Finalize)) {
        fprintf(stderr, "cannot load Python: %s\n", dlerror());
        return 2;
    }
    blocks = (int)strtol(arguments[2], NULL, 10);
    for (int round = 0; round < 2; round++) {
        Py_Initialize();
        small_objects();
        zeroed_buffers();
        largest_pooled();
        smallest_unpooled();
        in_place();
        between_pools();
        out_of_the_pools();
        below_the_boundary();
        if (round) kept();
        Py_Finalize();
    }
    return 0;
}
