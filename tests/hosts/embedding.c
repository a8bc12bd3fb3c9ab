// Loads a libpython privately, runs a script in it, and unloads it. Then does all that again.
#include <dlfcn.h>
#include <stdio.h>

static int run(const char *path, const char *script) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return fputs(dlerror(), stderr), 1;
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    int failed = ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(script);
    failed |= ((int (*)(void))dlsym(library, "Py_FinalizeEx"))();
    return failed | dlclose(library);
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        if (run(argv[1], argv[i])) return 1;
    return 0;
}
