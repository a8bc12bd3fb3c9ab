#include "report/image/stack.h"

#include <libunwind.h>
#include <stdlib.h>
#include <string.h>

// libunwind exports this for the likes of us, and declares it in no public header.
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int needs_rules, void *data);

enum {
    PAGE_BYTES = 4096,
    CACHED_PAGES = 512,
    MOST_FRAMES = 8192,
    MOST_READS_A_STEP = 100000, // a DWARF expression can loop
    CLONE_FORK_BYTES = 10,      // from clone's system call to the child's own code
    MOST_CLONE_TAIL_BYTES = 40, // and to the end of that
    REGISTER_RESULT = 0,
};

// libunwind numbers the registers as DWARF does: rbx, rbp and r12 to r15.
static const int callee_saved[] = {3, 6, 12, 13, 14, 15};

struct cached_page {
    uint64_t address;
    uint64_t last_walk; // in which it may be used
    uint8_t bytes[PAGE_BYTES];
};

struct stack_walker {
    const struct image *image;
    const loaded_modules *modules;
    unw_addr_space_t space;
    const uint64_t *registers;
    uint64_t walk; // counts from one
    uint32_t reads_left;
    struct cached_page pages[CACHED_PAGES];
};

static const uint8_t *page_at(struct stack_walker *walker, uint64_t address) {
    struct cached_page *page = &walker->pages[address / PAGE_BYTES % CACHED_PAGES];
    if (page->address == address && page->last_walk >= walker->walk) return page->bytes;
    const struct region *region = image_region_at(walker->image, address);
    if (region && (!region->is_readable || region->is_absent)) return NULL;
    page->last_walk = 0;
    if (image_read(walker->image, address, page->bytes, PAGE_BYTES) != PAGE_BYTES) return NULL;
    bool is_constant = region && !region->is_writable && module_at(walker->modules, address);
    page->address = address;
    page->last_walk = is_constant ? UINT64_MAX : walker->walk;
    return page->bytes;
}

static bool read_cached(struct stack_walker *walker, uint64_t address, void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        size_t offset = (address + done) % PAGE_BYTES;
        size_t part = count - done < PAGE_BYTES - offset ? count - done : PAGE_BYTES - offset;
        const uint8_t *page = page_at(walker, address + done - offset);
        if (!page) return false;
        memcpy((uint8_t *)bytes + done, page + offset, part);
        done += part;
    }
    return true;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                         int is_write, void *data) {
    (void)space;
    struct stack_walker *walker = data;
    *value = 0;
    if (is_write || !walker->reads_left) return -UNW_EINVAL;
    walker->reads_left--;
    return read_cached(walker, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int is_write, void *data) {
    (void)space;
    if (is_write || number < 0 || number >= REGISTER_COUNT) return -UNW_EBADREG;
    *value = ((const struct stack_walker *)data)->registers[number];
    return 0;
}

static int find_function(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                         int needs_rules, void *data) {
    // Every linker writes version 1, with 4-byte numbers and a sorted table of pairs of offsets.
    static const uint8_t usual_encodings[4] = {1, 0x1b, 0x03, 0x3b};
    struct stack_walker *walker = data;
    const struct loaded_module *module = module_at(walker->modules, pc);
    struct {
        uint8_t encodings[4];
        int32_t eh_frame;
        uint32_t count;
    } header;
    if (!module || !module->eh_frame_hdr_address ||
        !read_cached(walker, module->eh_frame_hdr_address, &header, sizeof header) ||
        memcmp(header.encodings, usual_encodings, sizeof usual_encodings) != 0)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.start_ip = module->record->start,
                            .end_ip = module->record->end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = module->eh_frame_hdr_address,
                                      .table_data = module->eh_frame_hdr_address + sizeof header,
                                      .table_len = header.count}};
    return search_unwind_table(space, pc, &table, info, needs_rules, data);
}

static void release_function(unw_addr_space_t space, unw_proc_info_t *info, void *data) {
    (void)space, (void)info, (void)data;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libunwind's
static int find_registered_code(unw_addr_space_t space, unw_word_t *list, void *data) {
    (void)space, (void)list, (void)data;
    return -UNW_ENOINFO;
}

struct stack_walker *stack_walker_open(const struct image *image, const loaded_modules *modules) {
    unw_accessors_t accessors = {.find_proc_info = find_function,
                                 .put_unwind_info = release_function,
                                 .get_dyn_info_list_addr = find_registered_code,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    struct stack_walker *walker = zeroed(1, sizeof *walker);
    walker->image = image;
    walker->modules = modules;
    walker->space = allocated(unw_create_addr_space(&accessors, 0));
    unw_set_caching_policy(walker->space, UNW_CACHE_GLOBAL);
    return walker;
}

// libunwind's own test answers for the frame before, in some of its versions.
static bool is_signal_return(struct stack_walker *walker, uint64_t address) {
    static const uint8_t rt_sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    uint8_t code[sizeof rt_sigreturn];
    return read_cached(walker, address, code, sizeof code) &&
           memcmp(code, rt_sigreturn, sizeof code) == 0;
}

static struct stack_frame frame_at(struct stack_walker *walker, unw_cursor_t *cursor,
                                   bool was_interrupted) {
    struct stack_frame frame = {0};
    unw_get_reg(cursor, REGISTER_PC, &frame.pc);
    unw_get_reg(cursor, REGISTER_SP, &frame.sp);
    for (size_t i = 0; i < COUNT_OF(callee_saved); i++)
        unw_get_reg(cursor, callee_saved[i], &frame.saved_registers[i]);
    frame.is_signal_return = is_signal_return(walker, frame.pc);
    if (!was_interrupted && !frame.is_signal_return) frame.pc--;
    return frame;
}

// Without rules libunwind follows frame pointers, and a zero among them looks like an end.
static bool has_rules(struct stack_walker *walker, uint64_t pc) {
    unw_proc_info_t info = {0};
    return find_function(walker->space, pc, &info, 0, walker) == 0;
}

static struct stack_trace walk_by_rules(struct stack_walker *walker,
                                        const uint64_t registers[REGISTER_COUNT]) {
    struct stack_trace trace = {0};
    walker->registers = registers;
    walker->reads_left = MOST_READS_A_STEP;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, walker->space, walker) < 0) {
        PUSH(trace.frames,
             (struct stack_frame){.pc = registers[REGISTER_PC], .sp = registers[REGISTER_SP]});
        return trace;
    }
    for (struct stack_frame frame = frame_at(walker, &cursor, true);;) {
        PUSH(trace.frames, frame);
        walker->reads_left = MOST_READS_A_STEP;
        int result = unw_step(&cursor);
        trace.is_whole = result == 0 && has_rules(walker, frame.pc);
        if (result <= 0 || trace.frames.count == MOST_FRAMES) return trace;
        struct stack_frame caller = frame_at(walker, &cursor, frame.is_signal_return);
        // A function may have no frame at all: vfork keeps its return address in a register.
        bool is_outward = caller.sp > frame.sp || (caller.sp == frame.sp && caller.pc != frame.pc);
        if (!is_outward && !frame.is_signal_return) return trace;
        frame = caller;
    }
}

// The address of the system call in glibc's clone or clone3, if the pc is on it or soon after; or
// zero. The code is: syscall; test %rax, %rax; jl error; je child; ret.
static uint64_t clone_call_before(struct stack_walker *walker, uint64_t pc) {
    uint8_t code[CLONE_FORK_BYTES];
    for (uint64_t call = pc; pc - call < MOST_CLONE_TAIL_BYTES; call--)
        if (read_cached(walker, call, code, sizeof code) &&
            memcmp(code, "\x0f\x05\x48\x85\xc0\x7c", 6) == 0 &&
            memcmp(code + 7, "\x74\x01\xc3", 3) == 0)
            return call;
    return 0;
}

// clone has no rules where parent and child share its code. The parent's frame is as it was before
// the call, and the child has no caller.
struct stack_trace stack_walk(struct stack_walker *walker,
                              const uint64_t registers[REGISTER_COUNT]) {
    walker->walk++;
    uint64_t pc = registers[REGISTER_PC], call = clone_call_before(walker, pc);
    uint64_t adjusted[REGISTER_COUNT];
    memcpy(adjusted, registers, sizeof adjusted);
    if (call && pc - call < CLONE_FORK_BYTES)
        adjusted[REGISTER_PC] = registers[REGISTER_RESULT] ? call - 1 : call + CLONE_FORK_BYTES;
    struct stack_trace trace = walk_by_rules(walker, adjusted);
    trace.frames.items[0].pc = pc;
    trace.is_bare = call && trace.is_whole && trace.frames.count == 1;
    return trace;
}

void stack_walker_close(struct stack_walker *walker) {
    if (!walker) return;
    unw_destroy_addr_space(walker->space);
    free(walker);
}
