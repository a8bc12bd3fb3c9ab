// Allocates from frames that no short rule describes, and from one that no table does.
#include "tests/hosts/host.h"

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
__asm__(".text\n"
        ".type based_on_another_register, @function\n"
        "based_on_another_register:\n"
        ".cfi_startproc\n push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset rbx, -16\n"
        " mov %rsp, %rbx\n .cfi_def_cfa_register rbx\n sub $100, %rsp\n and $-64, %rsp\n"
        " call allocate\n mov %rbx, %rsp\n pop %rbx\n .cfi_def_cfa rsp, 8\n ret\n .cfi_endproc\n"
        ".size based_on_another_register, . - based_on_another_register\n"
        ".type without_tables, @function\n"
        "without_tables:\n push %rbp\n mov %rsp, %rbp\n call allocate\n pop %rbp\n ret\n"
        ".size without_tables, . - without_tables\n");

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
