// Allocates through an inlined function and through wrappers. Each site has a size of its own.
#include <cstdlib>
#include <vector>

static void *volatile kept;

extern "C" __attribute__((noinline)) void *xmalloc(size_t bytes) {
    kept = malloc(bytes);
    return kept;
}

namespace app {

inline __attribute__((always_inline)) void inlined() {
    kept = malloc(4000000); // inlined's line
}

__attribute__((noinline)) void outer() {
    inlined(); // outer's line
}

__attribute__((noinline)) void checked() {
    kept = xmalloc(3000000);
}

__attribute__((noinline)) void table() {
    kept = new std::vector<char>(2000000);
}

} // namespace app

int main() {
    app::outer();
    app::checked();
    app::table();
}
