// The reader of .eh_frame, call frame instructions and expressions, over a made-up image: one
// segment, which starts with its .eh_frame_hdr.
#include "tests/fuzz/fuzz.h"
#include "unwind/dwarf/step.h"
#include "unwind/elf/modules.h"

static const struct hs_image *current;

bool __wrap_hs_image_at(uintptr_t address, struct hs_image *image) {
    (void)address;
    *image = *current;
    return true;
}

// Only the made-up stack may be read.
bool __wrap_hs_peek(void) {
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct link_map map = {.l_addr = (uintptr_t)data};
    const ElfW(Phdr) segments[] = {{.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = bytes},
                                   {.p_type = PT_GNU_EH_FRAME}};
    struct hs_image image = {.map = &map, .segments = segments, .segment_count = 2};
    current = &image;
    uintptr_t stack[64];
    for (size_t i = 0; i < 64; i++) stack[i] = (uintptr_t)&stack[63 - i];
    struct hs_own_stack own = {.known = {(uintptr_t)stack, sizeof stack}};
    struct hs_window window = {.range = own.known, .own = &own};
    struct hs_registers registers = {.pc = map.l_addr + 0x1000, .known = (1U << HS_REGISTERS) - 1};
    for (size_t i = 0; i < HS_REGISTERS; i++) registers.value[i] = (uintptr_t)&stack[16 + i];
    if (hs_step(&registers, &window) == HS_STEPPED) assert(registers.known >> HS_SP & 1);
    current = NULL;
    return 0;
}
