// Linked with the pool, so that the program has its own operator new, and without PIE, so that
// taking malloc's address gives it a stub of that name.
#include "tests/hosts/modes.h"

extern "C" void use_pool();

SITE static void marked_by_array_new() {
    for (int i = 0; i < 9; i++) operator delete[](operator new[](984));
    keep(operator new[](984));
}

static void own_new() {
    use_pool();
    marked();
}

// Only the C++ runtime's new[] goes on to the program's new.
static void array_new() {
    marked_by_array_new();
}

static void address_taken() {
    void *(*volatile allocate)(size_t) = malloc;
    REQUIRE((void *)allocate == dlsym(RTLD_DEFAULT, "malloc"));
    free(allocate(1));
    marked();
}

MAIN_OF_MODES(MODE(own_new), MODE(array_new), MODE(address_taken))
