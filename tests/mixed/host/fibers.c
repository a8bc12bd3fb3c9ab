// Fibers that run to their end, or yield and are resumed, perhaps by another thread. A fiber's
// stack is unmapped as soon as it ends.
#include "tests/mixed/host/script.h"

#include <ucontext.h>

// It lies at the top of its own stack.
struct fiber {
    struct script script;
    struct stack stack;
    ucontext_t context, resumer;
    bool is_done;
};

static __thread struct fiber *entering;

static void fiber_main(void) {
    struct fiber *fiber = entering;
    play(&fiber->script);
    fiber->is_done = true;
}

static struct fiber *create(struct script *script) {
    struct script inner = inner_script(script);
    inner.is_cramped = !inner.is_last && one_in(script, 6);
    struct stack stack = map_stack(script, inner.is_cramped);
    struct fiber *fiber = (struct fiber *)(stack.start + stack.bytes) - 1;
    fiber->script = inner;
    fiber->script.own_fiber = inner.is_last ? NULL : fiber;
    fiber->stack = stack;
    REQUIRE(getcontext(&fiber->context) == 0);
    fiber->context.uc_stack =
        (stack_t){.ss_sp = stack.start, .ss_size = stack.bytes - sizeof *fiber};
    fiber->context.uc_link = &fiber->resumer;
    makecontext(&fiber->context, fiber_main, 0);
    return fiber;
}

static void enter(void *argument) {
    struct fiber *fiber = entering = argument;
    REQUIRE(swapcontext(&fiber->resumer, &fiber->context) == 0);
}

static void resume(struct script *script, struct fiber **place, bool on_new_thread) {
    if (!*place) *place = create(script);
    struct fiber *fiber = *place;
    fiber->script.has_company = !is_alone(script);
    if (on_new_thread)
        call_on_thread(script, enter, fiber);
    else
        enter(fiber);
    if (!fiber->is_done) return;
    unmap_stack(fiber->stack);
    *place = NULL;
}

void run_fiber(struct script *script) {
    struct fiber *fiber = NULL;
    do resume(script, &fiber, false);
    while (fiber);
}

void resume_fiber(struct script *script) {
    resume(script, &script->fibers[pick(script, MOST_FIBERS)], false);
}

void move_fiber(struct script *script) {
    resume(script, &script->fibers[pick(script, MOST_FIBERS)], true);
}

// The resumer would not know of threads that were left running.
void yield(struct script *script) {
    join_threads(script);
    REQUIRE(swapcontext(&script->own_fiber->context, &script->own_fiber->resumer) == 0);
}

// Some are dropped half way, as a cancelled task is.
void finish_fibers(struct script *script) {
    for (struct fiber **place = script->fibers; place < script->fibers + MOST_FIBERS; place++) {
        if (*place && one_in(script, 3)) {
            unmap_stack((*place)->stack);
            *place = NULL;
        }
        while (*place) resume(script, place, false);
    }
}
