// The hooks on Python's allocator of small objects: pymalloc, or its private mimalloc. They count
// what that serves from its own pools, and leave to malloc.c what it passes on to malloc.
#ifndef HEAPSIEVE_PRELOAD_HOOKS_PYTHON_H
#define HEAPSIEVE_PRELOAD_HOOKS_PYTHON_H

#include <stdbool.h>
#include <stddef.h>

// Python's PyMemAllocatorEx.
struct hs_python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t bytes);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t bytes);
    void (*free)(void *context, void *block);
};

// Those of PyMem_Malloc and of PyObject_Malloc.
enum hs_python_domain { HS_PYTHON_BUFFERS, HS_PYTHON_OBJECTS, HS_PYTHON_DOMAINS };

// They have no context, like the allocators that they stand in for.
extern const struct hs_python_allocator hs_python_hooks[HS_PYTHON_DOMAINS];

// Says where the hooks forward to. That must come before they are bound.
void hs_python_forward_to(const struct hs_python_allocator pools[HS_PYTHON_DOMAINS]);

#endif
