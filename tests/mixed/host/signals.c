// Handlers of a signal that the thread sends itself. They interrupt nothing, so may do anything.
#include "tests/mixed/host/script.h"

#include <setjmp.h>
#include <signal.h>

struct delivery {
    struct script script;
    bool jumps;
    sigjmp_buf back;
};

static __thread struct delivery *volatile expected;

static void handle(int number) {
    (void)number;
    struct delivery *delivery = expected;
    play(&delivery->script);
    if (delivery->jumps) siglongjmp(delivery->back, 1);
}

// The signal stays unblocked, since the handler's threads and children inherit its mask.
void prepare_signals(void) {
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK | SA_NODEFER};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
}

struct stack open_alternate_stack(struct script *script) {
    if (one_in(script, 4)) return (struct stack){0};
    struct stack stack = map_stack(script, false);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack.start, .ss_size = stack.bytes}, NULL) == 0);
    return stack;
}

void close_alternate_stack(struct stack stack) {
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    unmap_stack(stack);
}

SITE static void deliver(struct delivery *delivery) {
    expected = delivery;
    if (!sigsetjmp(delivery->back, 1)) REQUIRE(raise(SIGUSR1) == 0);
    expected = NULL;
}

void run_handler(struct script *script) {
    struct delivery delivery = {.script = inner_script(script)};
    delivery.script.is_in_handler = true;
    delivery.jumps = one_in(script, 2);
    struct stack stack = open_alternate_stack(script);
    deliver(&delivery);
    close_alternate_stack(stack);
}
