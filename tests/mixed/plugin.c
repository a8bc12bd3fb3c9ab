// Allocates as it is loaded, called and unloaded. It is built with two sizes of frame.
#include <stdlib.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 200
#endif

static void *held;

__attribute__((constructor)) static void load(void) {
    held = malloc(30000);
}

__attribute__((destructor)) static void unload(void) {
    free(realloc(held, 60000));
}

void call_back(void (*function)(void *), void *argument) {
    void *volatile frame[FRAME_BYTES / sizeof(void *)];
    frame[0] = malloc(10000);
    function(argument);
    free(frame[0]);
}
