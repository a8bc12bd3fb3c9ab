// Stands in for an aarch64 program: called as DIR/run/NAME, it runs DIR/NAME under qemu. It and
// qemu are static, so LD_PRELOAD reaches only that program, and no binfmt_misc entry is needed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int main(int argc, char **argv) {
    const char *called = (const char *)getauxval(AT_EXECFN);
    char *program;
    if (strncmp(called, PORT_DIR "/run/", strlen(PORT_DIR "/run/")) != 0 ||
        asprintf(&program, PORT_DIR "/%s", called + strlen(PORT_DIR "/run/")) < 0) {
        fprintf(stderr, "%s: not called by its full path\n", called);
        return 126;
    }
    char *options[] = {QEMU, "-0", argv[0], program};
    size_t count = sizeof options / sizeof *options;
    char *arguments[count + (size_t)argc];
    memcpy(arguments, options, sizeof options);
    memcpy(arguments + count, argv + 1, (size_t)argc * sizeof *argv);
    execv(QEMU, arguments);
    perror(QEMU);
    return 127;
}
