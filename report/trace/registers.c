#include "report/trace/registers.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

// Offsets in an XSAVE area, and the numbers of its components.
enum { XMM_AT = 160, XMM_BYTES = 256, SOFTWARE_AT = 464, IN_USE_AT = 512, HEADER_END = 576 };
enum { YMM_HIGH = 2, ZMM_HIGH = 6, ZMM_EXTRA = 7, TILE_DATA = 18, COMPONENTS = 64 };

struct component {
    unsigned offset;
    unsigned bytes;
    bool is_known;
};

// A hypervisor makes cpuid slow.
static struct component component_of(unsigned number) {
    static struct component components[COMPONENTS];
    struct component *component = &components[number];
    unsigned ecx, edx;
    if (!component->is_known)
        __get_cpuid_count(0xd, number, &component->bytes, &component->offset, &ecx, &edx);
    component->is_known = true;
    return *component;
}

static size_t read_state(const struct traced_thread *thread, long kind, void *area) {
    struct iovec vector = {area, MOST_XSAVE_BYTES - sizeof(uint64_t)};
    return ptrace(PTRACE_GETREGSET, thread->tid, kind, &vector) ? 0 : vector.iov_len;
}

void general_registers_of(const struct traced_thread *thread, uint64_t registers[REGISTER_COUNT]) {
    const struct user_regs_struct *r = &thread->registers;
    const uint64_t values[REGISTER_COUNT] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                             r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                             r->r12, r->r13, r->r14, r->r15, r->rip};
    memcpy(registers, values, sizeof values);
}

bool image_thread_of(const struct traced_thread *thread, struct image_thread *result) {
    *result =
        (struct image_thread){.tid = thread->tid, .thread_pointer = thread->registers.fs_base};
    general_registers_of(thread, result->registers);
    uint8_t area[MOST_XSAVE_BYTES], *out = (uint8_t *)result->vector_words;
    size_t bytes = read_state(thread, NT_X86_XSTATE, area);
    if (!bytes && !read_state(thread, NT_PRFPREG, area)) return false;
    out = mempcpy(out, area + XMM_AT, XMM_BYTES);
    static const unsigned vectors[] = {YMM_HIGH, ZMM_HIGH, ZMM_EXTRA};
    for (size_t i = 0; bytes && i < COUNT_OF(vectors); i++) {
        struct component component = component_of(vectors[i]);
        if (area[IN_USE_AT] >> vectors[i] & 1)
            out = mempcpy(out, area + component.offset, component.bytes);
    }
    return true;
}

size_t signal_xsave_of(const struct traced_thread *thread, uint8_t area[MOST_XSAVE_BYTES]) {
    size_t read_bytes = read_state(thread, NT_X86_XSTATE, area);
    if (!read_bytes) return 0;
    uint64_t enabled, in_use;
    memcpy(&enabled, area + SOFTWARE_AT, sizeof enabled);
    memcpy(&in_use, area + IN_USE_AT, sizeof in_use);
    // The kernel takes no more than it keeps for the thread, which has tiles only once it uses
    // them.
    if (!(in_use >> TILE_DATA & 1)) enabled &= ~(1ULL << TILE_DATA);
    uint32_t bytes = HEADER_END, end_mark = FP_XSTATE_MAGIC2;
    for (unsigned i = YMM_HIGH; i < COMPONENTS; i++)
        if (enabled >> i & 1) bytes = MAX(bytes, component_of(i).offset + component_of(i).bytes);
    if (bytes > read_bytes) return 0;
    struct _fpx_sw_bytes software = {.magic1 = FP_XSTATE_MAGIC1,
                                     .extended_size = bytes + sizeof end_mark,
                                     .xstate_bv = enabled,
                                     .xstate_size = bytes};
    memcpy(area + SOFTWARE_AT, &software, sizeof software);
    memcpy(area + bytes, &end_mark, sizeof end_mark);
    return software.extended_size;
}

#endif
