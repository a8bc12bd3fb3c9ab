// Preloaded, this walks the stack of each malloc twice, with our unwinder and with libunwind, and
// asks the memo too. At exit it appends "STACKS WHOLE RECALLED DIFFERENT" to the file `compared`.
#define UNW_LOCAL_ONLY
#include "unwind/cache/memo.h"
#include "unwind/walk.h"

#include <execinfo.h>
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 512, ALL_OF_THE_FIRST = 20000, THEN_ONE_IN = 61 };

void *__libc_malloc(size_t bytes);

static __thread __attribute__((tls_model("initial-exec"))) struct {
    struct hs_own_stack own;
    struct hs_last_walk *last_walk;
    struct hs_memo *memo;
    bool is_busy;
} self;
static unsigned long calls, stacks, whole, recalled, different;

#ifdef __aarch64__

// libunwind 1.6 cannot read the tables of code that signs its return addresses. libgcc can.
static bool agrees(const struct hs_stack *stack, uintptr_t caller_sp) {
    (void)caller_sp;
    void *pcs[DEPTH];
    int count = backtrace(pcs, DEPTH);
    for (int i = 0; i < (int)stack->depth; i++)
        if (i >= count || (uintptr_t)pcs[count - 1 - i] - stack->frames[i] > 1) return false;
    return count - (int)stack->depth <= 2; // ours: malloc, and this unless it is inlined
}

#else

// libunwind is stepped one frame at a time, since its unw_backtrace takes short cuts of its own.
static bool agrees(const struct hs_stack *stack, uintptr_t caller_sp) {
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t pc, sp = 0;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    while (sp != caller_sp && unw_step(&cursor) > 0) unw_get_reg(&cursor, UNW_REG_SP, &sp);
    for (uint32_t i = stack->depth; i-- > 0;) {
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        bool goes_on = i == 0 || unw_step(&cursor) > 0;
        // A frame that was interrupted, or planted, is recorded at its very address.
        if (pc - stack->frames[i] > 1 || !goes_on) return false;
    }
    return true;
}

#endif

void *malloc(size_t bytes) {
    if (!self.is_busy && (++calls <= ALL_OF_THE_FIRST || calls % THEN_ONE_IN == 0)) {
        self.is_busy = true;
        if (calls == 1) hs_walk_open(16 << 20, (struct hs_free_watch){0});
        if (!self.last_walk)
            self.last_walk = hs_last_walk_open(hs_map(hs_last_walk_bytes(DEPTH)), DEPTH);
        if (!self.memo) self.memo = hs_map(HS_MEMO_BYTES);
        struct hs_stack stack;
        struct hs_caller caller = HS_CALLER;
        hs_walk(&self.own, self.last_walk, &caller, &stack);
        stacks++;
        whole += stack.end == HS_STACK_WHOLE;
        uint32_t number =
                     (uint32_t)hs_hash_bytes(0, stack.frames, stack.depth * sizeof *stack.frames) |
                     1,
                 kept = hs_memo_get(self.memo, &caller);
        if (!kept) hs_memo_put(self.memo, self.last_walk, number);
        recalled += kept != 0;
        different += !agrees(&stack, caller.sp) || (kept && kept != number);
        self.is_busy = false;
    }
    return __libc_malloc(bytes);
}

__attribute__((destructor)) static void write_counts(void) {
    self.is_busy = true;
    FILE *file = fopen("compared", "a");
    if (!file) abort();
    fprintf(file, "%lu %lu %lu %lu\n", stacks, whole, recalled, different);
    fclose(file);
}
