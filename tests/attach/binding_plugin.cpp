// What binding.c loads once it is attached.
#include <cstdlib>

static void *volatile kept;

extern "C" void in_plugin() {
    kept = malloc(1000);
    kept = new char[2000];
    kept = new long;
    delete static_cast<long *>(kept);
    kept = nullptr;
}
