#include "unwind/libunwind/step.h"

#include "sampler/format/layout.h"
#include "unwind/dwarf/eh_frame.h"
#include "unwind/libunwind/load.h"
#include "unwind/python/interpreter.h"

enum { STACK_BYTES = 128 << 10, MOST_READS_A_STEP = 1 << 20 }; // a DWARF expression can loop

hs_libunwind_excuse *hs_libunwind_wanted;

static uint32_t obstacle = HS_NOTICE_LIBUNWIND_LATE; // zero while it can be used

// The rest is under hs_unw_lock.
static struct hs_unw_functions unw;
static void *space;
static char *stack;
static uint32_t cached_generation;
static bool may_keep_cache;

static struct {
    struct hs_registers *registers;
    struct hs_window *window;
    struct hs_image image;
    _Alignas(uintptr_t) struct hs_index_row only_row; // the index of a module that has none
    uint32_t reads_left;
    bool has_image, lacks_tables;
    enum hs_step result;
} step;

// The module of the frame that is being left, which therefore stays loaded; or NULL.
static const struct hs_image *current_image(void) {
    if (!step.has_image) step.has_image = hs_image_at(step.registers->pc, &step.image);
    return step.has_image ? &step.image : NULL;
}

static bool is_in_tables(uintptr_t address) {
    if (address == (uintptr_t)&step.only_row) return true;
    const struct hs_image *image = address % sizeof address ? NULL : current_image();
    const ElfW(Phdr) *segment = image ? hs_image_segment_at(image, address) : NULL;
    return segment && !(segment->p_flags & PF_W);
}

static int access_memory(void *unused, uintptr_t address, uintptr_t *value, int is_write,
                         void *data) {
    (void)unused, (void)data;
    *value = 0;
    if (is_write || !step.reads_left) return -HS_UNW_EINVAL;
    step.reads_left--;
    if (hs_range_holds_word(step.window->range, address) || !is_in_tables(address))
        return hs_window_read(step.window, address, value) ? 0 : -HS_UNW_EINVAL;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static int access_register(void *unused, int number, uintptr_t *value, int is_write, void *data) {
    (void)unused, (void)data;
    if (is_write || number < 0 || number > HS_UNW_PC) return -HS_UNW_EINVAL;
    *value = number == HS_UNW_PC ? step.registers->pc : step.registers->value[number];
    return number == HS_UNW_PC || step.registers->known >> number & 1 ? 0 : -HS_UNW_EINVAL;
}

static struct hs_index index_for(const struct hs_image *image, uintptr_t pc) {
    struct hs_index index = hs_index_of(image);
    struct hs_function function;
    uintptr_t entry = index.count ? 0 : hs_function_at(image, pc, &function);
    if (!entry) return index;
    step.only_row = (struct hs_index_row){.entry = (int32_t)(entry - function.start)};
    return (struct hs_index){function.start, &step.only_row, 1};
}

// Any other error than ENOINFO keeps libunwind from guessing.
static int find_function(void *unused, uintptr_t pc, void *info, int needs_rules, void *data) {
    (void)unused;
    const struct hs_image *image = current_image();
    struct hs_index index = image ? index_for(image, pc) : (struct hs_index){0};
    int result = -HS_UNW_ENOINFO;
    if (index.count) {
        may_keep_cache &= hs_modules_watch(image);
        hs_python_consider(image);
        struct hs_unw_table table = {.end = UINTPTR_MAX,
                                     .format = HS_UNW_REMOTE_TABLE,
                                     .base = index.base,
                                     .words = index.count,
                                     .rows = (uintptr_t)index.rows};
        result = unw.dwarf_search_unwind_table(space, pc, &table, info, needs_rules, data);
    }
    step.lacks_tables = result == -HS_UNW_ENOINFO;
    return step.lacks_tables ? -HS_UNW_EINVAL : result;
}

static void release_function(void *unused, void *info, void *data) {
    (void)unused, (void)info, (void)data;
}

static int find_registered_code(void *unused, void *list, void *data) {
    (void)unused, (void)list, (void)data;
    return -HS_UNW_ENOINFO;
}

// After a step, is_signal_frame answers for the frame that was left.
static enum hs_step read_caller(struct hs_unw_cursor *cursor) {
    bool was_interrupted = unw.is_signal_frame(cursor) > 0;
    uint32_t wanted = was_interrupted ? UINT32_MAX : HS_PRESERVED_REGISTERS | 1U << HS_SP;
    struct hs_registers caller = {0};
    for (int i = 0; i < HS_UNW_PC; i++)
        if (wanted >> i & 1 && unw.get_reg(cursor, i, &caller.value[i]) == 0)
            caller.known |= 1U << i;
    if (!(caller.known >> HS_SP & 1) || unw.get_reg(cursor, HS_UNW_PC, &caller.pc) != 0)
        return HS_STEP_FAILED;
    caller.pc -= !was_interrupted;
    *step.registers = caller;
    return HS_STEPPED;
}

static void take_step(void) {
    uint32_t generation = hs_modules_generation();
    if (generation != cached_generation || !may_keep_cache) unw.flush_cache(space, 0, 0);
    cached_generation = generation;
    may_keep_cache = true;
    struct hs_unw_cursor cursor;
    int result = unw.init_remote(&cursor, space, NULL) < 0 ? -1 : unw.step(&cursor);
    if (result < 0)
        step.result = step.lacks_tables ? HS_STEP_NO_TABLES : HS_STEP_FAILED;
    else
        step.result = result ? read_caller(&cursor) : HS_STEP_OUTERMOST;
}

#ifdef __x86_64__
enum { IS_SUPPORTED = true };
HS_HIDDEN void hs_call_on_stack(void (*function)(void), void *top);
__asm__(".pushsection .text\n.globl hs_call_on_stack\n.hidden hs_call_on_stack\n"
        ".type hs_call_on_stack, @function\nhs_call_on_stack:\n.cfi_startproc\n"
        "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp, -16\n"
        "mov %rsp, %rbp\n.cfi_def_cfa_register rbp\n"
        "mov %rsi, %rsp\ncall *%rdi\nleave\n.cfi_def_cfa rsp, 8\nret\n"
        ".cfi_endproc\n.size hs_call_on_stack, . - hs_call_on_stack\n.popsection");
#else
enum { IS_SUPPORTED = false };
#define hs_call_on_stack(function, top) ((void)(function), __builtin_trap())
#endif

enum hs_step hs_libunwind_step(struct hs_registers *registers, struct hs_window *window) {
    step.registers = registers;
    step.window = window;
    step.reads_left = MOST_READS_A_STEP;
    step.has_image = step.lacks_tables = false;
    hs_call_on_stack(take_step, stack + STACK_BYTES);
    step.registers = NULL;
    step.window = NULL;
    return step.result;
}

// An older libunwind has the same name, but lays its tables out otherwise.
__attribute__((noinline)) static bool leaves_this_frame(void) {
    struct hs_own_stack own = {0};
    struct hs_window window = {.copy = stack, .own = &own}; // the far end, which it never reaches
    struct hs_registers registers = {0};
    hs_registers_here(&registers);
    hs_window_open(&window, registers.value[HS_SP]);
    return hs_libunwind_step(&registers, &window) == HS_STEPPED &&
           registers.pc + 1 == (uintptr_t)__builtin_return_address(0);
}

static bool start(void) {
    static struct hs_unw_accessors accessors;
    accessors.find_proc_info = find_function;
    accessors.put_unwind_info = release_function;
    accessors.get_dyn_info_list_addr = find_registered_code;
    accessors.access_mem = access_memory;
    accessors.access_reg = access_register;
    return (stack = hs_map(STACK_BYTES)) && (space = unw.create_addr_space(&accessors, 0)) &&
           unw.set_caching_policy(space, HS_UNW_CACHE_GLOBAL) == 0 && leaves_this_frame();
}

static bool enter(uint64_t *signals) {
    *signals = hs_block_signals();
    if (*signals != UINT64_MAX && hs_lock_is_worth_trying(&hs_unw_lock, HS_SHORT_TIMEOUT_NS) &&
        hs_lock(&hs_unw_lock, &(uint64_t){HS_LONG_TIMEOUT_NS}))
        return true;
    hs_restore_signals(*signals);
    return false;
}

void hs_libunwind_open(void) {
    uint64_t signals;
    if (HS_LOAD(obstacle, RELAXED) != HS_NOTICE_LIBUNWIND_LATE) return;
    bool is_ready = IS_SUPPORTED && hs_unw_load(&unw) && enter(&signals);
    if (is_ready) {
        is_ready = start();
        hs_libunwind_end(signals);
    }
    HS_STORE(obstacle, is_ready ? 0 : HS_NOTICE_LIBUNWIND_ABSENT, RELEASE);
    if (!is_ready) hs_libunwind_wanted(HS_NOTICE_LIBUNWIND_ABSENT);
}

bool hs_libunwind_begin(uint64_t *signals) {
    uint32_t notice = HS_LOAD(obstacle, ACQUIRE);
    if (!notice && enter(signals)) return true;
    hs_libunwind_excuse *excuse = HS_LOAD(hs_libunwind_wanted, RELAXED);
    if (excuse) excuse(notice ? notice : HS_NOTICE_LIBUNWIND_BUSY);
    return false;
}

void hs_libunwind_end(uint64_t signals) {
    hs_unlock(&hs_unw_lock);
    hs_restore_signals(signals);
}

// Its own locks may be held by a thread that the child does not have.
void hs_libunwind_after_fork(void) {
    if (hs_lock_reset(&hs_unw_lock)) obstacle = HS_NOTICE_LIBUNWIND_BUSY;
}
