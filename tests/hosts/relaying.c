// Finds relay.so by the library path, leaves the directory, and only then allocates through it.
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <unistd.h>

int main(void) {
    void *library = dlopen("relay.so", RTLD_NOW);
    REQUIRE(library && chdir("/") == 0);
    void (*relay)(size_t) = (void (*)(size_t))dlsym(library, "relay_outer");
    for (int i = 0; i < 2; i++) relay(5000);
    return 0;
}
