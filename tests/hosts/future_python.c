// Has the names of a Python that is yet to come, and none of its structures.
#include <stdlib.h>

const unsigned long Py_Version = 0x036300f0;

int Py_IsInitialized(void) {
    abort();
}

int main(void) {
    free(malloc(16 << 20));
    return 0;
}
