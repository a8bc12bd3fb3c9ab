#include "report/scan/stack_roots.h"

#include "report/base/text.h"
#include "report/image/threads.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    RED_ZONE_BYTES = 128,
    MOST_SIGNAL_FRAME_BYTES = 16 << 10,
    MOST_ENTRY_BYTES = 64, // from the program's entry to its first call
};

struct thread_stack {
    struct root_finder *finder;
    const struct image_thread *thread;
    const char *place;
    const struct loaded_module *libc;
    struct stack_trace trace;
    struct address_range own; // the stack that it was born with, or empty if that is not known
    bool is_kernels;          // `own` is the first thread's
    bool is_in_system_call;   // and in libc, whose caller can keep nothing in vector registers
    size_t first_live;        // the frames inside this one only wait for the scan
};

static bool holds(struct address_range range, uint64_t address) {
    return address >= range.start && address < range.end;
}

static const struct loaded_module *module_of(const struct thread_stack *stack, size_t frame) {
    return module_at(stack->finder->modules, stack->trace.frames.items[frame].pc);
}

static bool is_in_libc(const struct thread_stack *stack, size_t frame) {
    const struct loaded_module *module = module_of(stack, frame);
    return module &&
           (module == stack->libc || starts_with(file_name(module->record->path), "libpthread"));
}

// A call that will be restarted has its pc on the instruction, and any other just after it.
static bool is_at_system_call(const struct image *image, uint64_t pc) {
    uint8_t code[4];
    return image_read(image, pc - 2, code, sizeof code) == sizeof code &&
           (memcmp(code, "\x0f\x05", 2) == 0 || memcmp(code + 2, "\x0f\x05", 2) == 0);
}

static void find_own_stack(struct thread_stack *stack) {
    const struct image *image = stack->finder->image;
    stack->own = thread_stack_block(image, stack->thread->thread_pointer);
    if (stack->own.end) {
        stack->own.end = stack->thread->thread_pointer;
        return;
    }
    if (stack->thread->tid != image->pid) return;
    for (size_t i = image->regions.count; i-- && !stack->is_kernels;) {
        const struct region *region = &image->regions.items[i];
        stack->is_kernels = region->path && strcmp(region->path, "[stack]") == 0;
        if (stack->is_kernels) stack->own = (struct address_range){region->start, region->end};
    }
}

// A live process is stopped inside the library only where it waits for us. A core may have caught a
// hook with a new block in hand.
static size_t count_waiting_frames(const struct thread_stack *stack) {
    const struct root_finder *finder = stack->finder;
    const struct loaded_module *library = module_of_library(finder->modules);
    size_t count = stack->trace.frames.count, i = 0, outside = 0;
    if (!library || !finder->image->is_live) return 0;
    for (; i < count && (module_of(stack, i) == library || is_in_libc(stack, i)); i++) {
        if (stack->trace.frames.items[i].is_signal_return) break;
        if (module_of(stack, i) == library) outside = i + 1;
    }
    if (!outside || !stack->libc) return outside < count ? outside : 0;
    struct address_range exiting = module_export(finder->image, stack->libc, "exit");
    for (size_t j = outside; j < i; j++)
        if (holds(exiting, stack->trace.frames.items[j].pc)) outside = j + 1;
    return outside < count ? outside : 0;
}

// A fiber's stack may be an array on the thread's own, with parked frames below it. So nothing is
// dead unless the walk came to where the thread began: _start, or the indirect call in clone.
static bool has_reached_start(const struct thread_stack *stack) {
    const struct image *image = stack->finder->image;
    size_t last = stack->trace.frames.count - 1;
    const struct stack_frame *frame = &stack->trace.frames.items[last];
    if (!holds(stack->own, frame->sp)) return false;
    if (stack->trace.is_bare) return true;
    uint64_t word;
    if (stack->is_kernels)
        return frame->pc - image->entry_address < MOST_ENTRY_BYTES ||
               (stack->trace.is_whole && image_read_word(image, frame->sp, &word) &&
                word == frame->sp + sizeof word);
    return stack->trace.is_whole && (!stack->libc || is_in_libc(stack, last)) &&
           image_read_word(image, frame->pc - 1, &word) && (word & 0xf8ff) == 0xd0ff;
}

static uint64_t frame_start(const struct thread_stack *stack, size_t i) {
    const struct stack_frame *frames = stack->trace.frames.items;
    bool has_red_zone = i ? frames[i - 1].is_signal_return : !stack->is_in_system_call;
    return frames[i].sp - (has_red_zone && frames[i].sp > RED_ZONE_BYTES ? RED_ZONE_BYTES : 0);
}

// The most memory that can be one stack with this address.
static struct address_range stack_around(const struct thread_stack *stack, uint64_t sp) {
    if (holds(stack->own, sp)) return stack->own;
    const struct block *block = block_around(stack->finder->heap, sp);
    if (block) return (struct address_range){block->start, block->start + block->bytes};
    const struct region *region = image_region_at(stack->finder->image, sp);
    return region ? (struct address_range){region->start, region->end} : (struct address_range){0};
}

// What lies beyond the last frame on a stack is claimed later, as whatever holds that stack.
static struct address_range frame_range(const struct thread_stack *stack, size_t i) {
    const struct stack_frame *frame = &stack->trace.frames.items[i];
    struct address_range around = stack_around(stack, frame->sp);
    struct address_range range = {frame_start(stack, i), frame->sp};
    if (range.start < around.start) range.start = around.start;
    if (i + 1 < stack->trace.frames.count && holds(around, frame[1].sp) &&
        (!frame->is_signal_return || frame[1].sp - frame->sp <= MOST_SIGNAL_FRAME_BYTES))
        range.end = frame_start(stack, i + 1);
    return around.end ? range : around;
}

static const char *function_at(const struct thread_stack *stack, size_t i) {
    struct root_finder *finder = stack->finder;
    const struct loaded_module *module = module_of(stack, i);
    uint64_t pc = stack->trace.frames.items[i].pc;
    if (!module) return intern(&finder->roots->strings, "code outside any file");
    const char *symbol = module_symbol_at(finder->names, module, SYMBOL_CODE, pc).name;
    if (symbol) return source_name(finder, symbol);
    char *name =
        text_format("%s+0x%" PRIx64, file_name(module->record->path), pc - module->record->bias);
    const char *kept = intern(&finder->roots->strings, name);
    free(name);
    return kept;
}

static uint32_t add_stack_root(const struct thread_stack *stack, const char *name, uint64_t start) {
    return add_root(stack->finder, (struct root){name, stack->place, ROOT_STACK, start, false});
}

static void add_words(struct roots *roots, const uint64_t *words, size_t count, uint32_t root) {
    for (size_t i = 0; i < count; i++)
        if (words[i]) PUSH(roots->words, (struct root_word){words[i], root});
}

static void add_registers(const struct thread_stack *stack, uint32_t root) {
    struct roots *roots = stack->finder->roots;
    const struct image_thread *thread = stack->thread;
    const struct stack_frame *frame = &stack->trace.frames.items[stack->first_live];
    add_words(roots, &thread->thread_pointer, 1, root);
    if (stack->first_live) {
        add_words(roots, frame->saved_registers, COUNT_OF(frame->saved_registers), root);
        add_words(roots, &frame->sp, 1, root);
        return;
    }
    add_words(roots, thread->registers, REGISTER_PC, root);
    if (!stack->is_in_system_call)
        add_words(roots, thread->vector_words, COUNT_OF(thread->vector_words), root);
}

// libc's innermost frames mostly hold their caller's registers, so they go by its name. Returns
// the outermost frame's root.
static uint32_t claim_frames(const struct thread_stack *stack) {
    size_t count = stack->trace.frames.count, named = stack->first_live;
    while (named < count && is_in_libc(stack, named)) named++;
    if (named == count || stack->first_live) named = stack->first_live;
    const char *name = function_at(stack, named);
    uint32_t root = add_stack_root(stack, name, frame_start(stack, stack->first_live));
    add_registers(stack, root);
    for (size_t i = stack->first_live; i < count; i++) {
        const char *function = i > named ? function_at(stack, i) : name;
        if (function != name) root = add_stack_root(stack, function, frame_start(stack, i));
        name = function;
        claim_for_thread(stack->finder, frame_range(stack, i), root);
    }
    return root;
}

static void claim_rest(const struct thread_stack *stack, uint32_t outermost_root) {
    struct address_range live = {stack->own.end, stack->own.start};
    for (size_t i = stack->first_live; i < stack->trace.frames.count; i++) {
        uint64_t sp = stack->trace.frames.items[i].sp;
        if (!holds(stack->own, sp)) continue;
        if (frame_start(stack, i) < live.start) live.start = frame_start(stack, i);
        live.end = sp;
    }
    if (!has_reached_start(stack)) {
        PUSH(stack->finder->unwalked_threads, intern(&stack->finder->roots->strings, stack->place));
        claim_for_thread(
            stack->finder, stack->own,
            add_stack_root(stack, "frames that could not be walked", stack->own.start));
        return;
    }
    claim(stack->finder, (struct address_range){stack->own.start, live.start}, NO_ROOT);
    uint32_t root = stack->is_kernels ? add_stack_root(stack, "arguments and environment", live.end)
                                      : outermost_root;
    claim_for_thread(stack->finder, (struct address_range){live.start, stack->own.end}, root);
}

void claim_stack(struct root_finder *finder, struct stack_walker *walker,
                 const struct image_thread *thread, const char *place) {
    struct thread_stack stack = {.finder = finder,
                                 .thread = thread,
                                 .place = place,
                                 .libc = module_of_libc(finder->modules),
                                 .trace = stack_walk(walker, thread->registers)};
    find_own_stack(&stack);
    stack.is_in_system_call =
        is_in_libc(&stack, 0) && is_at_system_call(finder->image, thread->registers[REGISTER_PC]);
    stack.first_live = count_waiting_frames(&stack);
    claim_rest(&stack, claim_frames(&stack));
    free(stack.trace.frames.items);
}
