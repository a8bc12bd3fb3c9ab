// Exits at once, with one small block and many large ones unfreed.
#include "tests/hosts/host.h"

SITE static void by_mistake(void) {
    keep(malloc(2000));
}

SITE static void on_purpose(void) {
    for (int i = 0; i < 100; i++) keep(malloc(100000));
}

int main(void) {
    by_mistake();
    on_purpose();
    return 0;
}
