// Allocates from frames that no short rule describes, and from one that no table does.
#include "tests/hosts/host.h"
#include "tests/hosts/machine.h"

#include <alloca.h>
#include <signal.h>

SITE void allocate(size_t bytes);
SITE void allocate(size_t bytes) {
    keep(malloc(bytes));
}

// gcc finds the caller of this through a DWARF expression.
SITE static void realigned(size_t bytes) {
    _Alignas(256) volatile char aligned[256];
    volatile char *dynamic = alloca(bytes);
    aligned[0] = dynamic[0] = 1;
    allocate(bytes + (size_t)(aligned[0] - dynamic[0]));
}

SITE static void huge_frame(size_t bytes) {
    volatile char room[1 << 20];
    room[0] = 0;
    allocate(bytes + (size_t)room[0]);
}

static void handler(int number) {
    (void)number;
    allocate(300);
}

SITE static void interrupted(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
}

void based_on_another_register(size_t bytes);
void without_tables(size_t bytes);
FUNCTION(based_on_another_register, BASED_ON_ANOTHER_REGISTER);
FUNCTION(without_tables, WITH_FRAME_POINTER);

SITE static void outermost(void) {
    realigned(100);
    huge_frame(200);
    interrupted();
    based_on_another_register(400);
    without_tables(500);
}

int main(void) {
    for (int i = 0; i < 2; i++) outermost(); // once with a cold cache, once warm
    return 0;
}
