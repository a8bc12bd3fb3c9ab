#include "report/heap/bounds.h"

#include "report/heap/glibc.h"

char *heap_find(const struct image *image, const loaded_modules *modules,
                const struct profile *profile, struct heap *heap) {
    (void)profile;
    return glibc_walk(image, modules, heap);
}
