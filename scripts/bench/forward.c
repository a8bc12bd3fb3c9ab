// The floor of the benchmark: an interposer that does nothing but call the next allocator.
#include <dlfcn.h>
#include <stdlib.h>

// Each pointer starts at a function that looks up the real one, so a hook is a single jump.
#define FORWARD(result, name, parameters, arguments)               \
    static result first_##name parameters;                         \
    static __typeof__(name) *next_##name = first_##name;           \
    static result first_##name parameters {                        \
        next_##name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
        return next_##name arguments;                              \
    }                                                              \
    result name parameters {                                       \
        return next_##name arguments;                              \
    }

FORWARD(void *, malloc, (size_t bytes), (bytes))
FORWARD(void *, calloc, (size_t count, size_t bytes), (count, bytes))
FORWARD(void *, realloc, (void *block, size_t bytes), (block, bytes))
FORWARD(void, free, (void *block), (block))
